import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import weka.classifiers.Evaluation;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Loads a training and a test file. Then it answers each "build" or "report" with one line. */
public class J48Builder {
    static Instances read(String path) throws Exception {
        Instances table = new Instances(new BufferedReader(new FileReader(path)));
        table.setClassIndex(table.numAttributes() - 1);
        return table;
    }

    public static void main(String[] paths) throws Exception {
        Instances train = read(paths[0]), test = read(paths[1]);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        J48 tree = new J48();
        System.out.println("ready");
        for (String request; (request = requests.readLine()) != null; ) {
            if (request.equals("build")) {
                tree.buildClassifier(train);
                System.out.println("built");
            } else {
                Evaluation evaluation = new Evaluation(train);
                evaluation.evaluateModel(tree, test);
                System.out.println(evaluation.pctCorrect() / 100 + " " + (int) tree.measureNumLeaves());
            }
        }
    }
}
