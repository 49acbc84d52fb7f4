"""Inference on a chain of hidden states, which hidden Markov models and CRFs share.

chain.py          the model that all the algorithms are given, and its symbols
forward.py        the forward algorithm: the probability of a sequence
backward.py       the backward algorithm: the probability of each state and transition
viterbi.py        the Viterbi algorithm: the best path
n_best.py         the n best paths
long_sequences/   one sequence, cut up for the threads
machinery/        batches and threads, vector instructions, and the steps that need logarithms
"""
