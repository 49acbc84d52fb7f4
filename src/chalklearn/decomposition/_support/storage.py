"""What a model file holds of these estimators, and the checks that loading makes."""

from chalklearn._model_files._schema import State
from chalklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from chalklearn.decomposition._support.pca_storage import PCA_STATE, SVD_STATE

BY_CLASS = {
    LatentDirichletAllocation: State(
        "components_ exp_dirichlet_component_ doc_topic_prior_ topic_word_prior_ bound_ n_iter_ "
        "n_batch_iter_ random_state_"
    ),
    PCA: PCA_STATE,
    TruncatedSVD: SVD_STATE,
    NMF: State("components_ n_components_ reconstruction_err_ n_iter_"),
}
