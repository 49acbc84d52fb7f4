"""The parts of the models' docstrings that are the same."""

PARAMETERS = """
    n_components : int, default=1
        The number of states. Left at 1, it follows the `states` that are given to `fit`.
    startprob_prior, transmat_prior : float or array, default=1.0
        Dirichlet priors on `startprob_` and on each row of `transmat_`. Each adds its value less
        one to a count.
    algorithm : {"viterbi", "map"}, default="viterbi"
        Whether `predict` finds the likeliest path, or the likeliest state at each step.
    random_state : int, RandomState or None
        Seeds the starting values, and `sample`.
    n_iter : int, default=10
        The most iterations of Baum-Welch. Most data needs more.
    tol : float, default=0.01
        Stop once an iteration changes the log-likelihood of the whole data by less than this.
    verbose : bool, default=False
        Show progress.
    implementation : {"log", "scaling"}, default="log"
        Both select our one method, which rescales, and uses logarithms at the steps that need them.
    n_init : int, default=1
        Fit from this many starting values, and keep the likeliest result.
    smoothing : float, default=0.001
        Added to every count of starts, transitions and emissions, when `fit` is given `states`.
    n_jobs : int or None
        Threads. None means all that the process may use. The result does not depend on it.
"""

ATTRIBUTES = """
    startprob_ : array of shape (n_states,)
        The probability that a sequence begins in each state.
    transmat_ : array of shape (n_states, n_states)
        The probability of a transition from the row's state to the column's.
    states_ : list
        The name of each state, which is its number unless labels named it.
    monitor_ : named tuple
        `history` has the log-likelihood at the start of each of the `iter` iterations.
        `converged` is true only if `tol` was met, and the log-likelihood did not end below an
        earlier value. To stop by another rule, assign an hmmlearn `ConvergenceMonitor`: `fit` then
        reports each iteration to it, and stops when it has `converged`, or at `n_iter`.
"""
