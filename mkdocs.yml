site_name: chalklearn
site_description: Classical machine learning that reads like a textbook and outruns the compiled libraries.
site_dir: build/book
strict: true
use_directory_urls: false # so that the book opens from a folder, with no server

nav:
  - index.md
  - Begin: [installing.md, unchanged-scripts.md, which-model.md, command-line.md, explanations.md]
  - Foundations: [statistics.md, mathematics.md, preprocessing.md, text.md]
  - Lines and planes: [least-squares.md, lasso.md, perceptron.md, logistic-regression.md, generalised-linear-models.md, svm.md]
  - Counting and comparing: [neighbors.md, naive-bayes.md, trees.md, association-rules.md]
  - Many trees: [forests.md, boosting.md, gradient-boosting.md, shapley-values.md]
  - Without labels: [k-means.md, hierarchical-clustering.md, dbscan.md, svd.md, pca.md, nmf.md, topics.md]
  - Hidden structure: [mixtures.md, hidden-markov-models.md, crf.md, neural-networks.md, semi-supervised.md]
  - Choosing and trusting: [choosing-a-model.md, calibration.md]
  - In production: [pipelines.md, distributed.md, table-files.md, model-files.md, onnx.md, migrating.md]
  - The library: [reading-the-code.md, verification.md, solvers.md, architecture.md]
  - Performance:
      - performance.md
      - performance/scripts.md
      - performance/shipped.md
      - performance/neural_network.md
      - performance/neighbors.md
      - performance/semi_supervised.md
      - performance/frequent_patterns.md
      - performance/pipeline.md
      - performance/linear_model.md
      - performance/lasso.md
      - performance/glm.md
      - performance/naive_bayes.md
      - performance/text.md
      - performance/tree.md
      - performance/sequences.md
      - performance/svm.md
      - performance/ensemble.md
      - performance/forests.md
      - performance/gradient_boosting.md
      - performance/kmeans.md
      - performance/hierarchy.md
      - performance/dbscan.md
      - performance/pca.md
      - performance/nmf.md
      - performance/topics.md
      - performance/real_tables.md
      - performance/auto.md
      - performance/calibration.md
      - performance/small_calls.md
      - performance/scaling.md
      - performance/table_files.md
      - performance/command_line.md
      - performance/distributed.md

exclude_docs: |
  *.py
  __pycache__/
not_in_nav: /source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/_hooks/source.py, docs/_hooks/reference.py, docs/_hooks/maths.py]

theme:
  name: material
  font: false
  palette: { primary: teal, accent: teal }
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - attr_list
  - tables
  - toc: { permalink: true }
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true # docstrings share sections, which are filled in on import
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warnings: false }
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            inherited_members: true
            members_order: source
