"""Dealing a node's rows and entries out to its branches, each keeping its order."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Vector
from chalklearn._numerics.rows import Rows
from chalklearn.tree._nodes import MISSING, Record, branch_of, cell
from chalklearn.tree._sorting import row_of

HAND = np.dtype(
    [
        ("n_rows", "i8"),
        ("n_entries", "i8"),
        ("weight", "f8"),  # of its rows that have a value
        ("share", "f8"),  # of a row that has none
        ("next", "i8"),  # where to write
    ],
    align=True,
)


class Members(NamedTuple):
    """Training rows, with the weight that each has in a node."""

    rows: Indices
    weights: Vector


class Dealer(NamedTuple):
    X: Rows
    n_entries_of_row: Indices
    branches: Indices  # [row]
    hands: Array  # one for each branch, and a last one for MISSING


@kernel(inline=True)
def part_of(members: Members, start: int, stop: int) -> Members:
    return Members(members.rows[start:stop], members.weights[start:stop])


@kernel
def count_hands(
    dealer: Dealer, node: Record, codes: Indices, members: Members, shares: bool
) -> tuple[int, int]:
    """Find each row's branch. Return how many rows and entries the branches will hold in all.

    A row with no value goes down the node's `missing_branch`, which is the heaviest unless the
    search chose one. If the branches share such rows, branch b takes W_b / Σ W of each.
    """
    hands = dealer.hands[: node.n_children + 1]
    for b in range(len(hands)):
        hands[b].n_rows, hands[b].n_entries, hands[b].weight = 0, 0, 0.0
    for i in range(len(members.rows)):
        row = members.rows[i]
        dealer.branches[row] = branch_of(node, codes, cell(dealer.X, row, node.feature))
    for i in range(len(members.rows)):  # apart, so that the reads of X above wait for nothing
        row = np.uint64(members.rows[i])
        hand = hands[dealer.branches[row]]
        hand.n_rows += 1
        hand.n_entries += dealer.n_entries_of_row[row]
        hand.weight += members.weights[i]
    unknown, heaviest, weight = hands[MISSING], 0, 0.0
    for b in range(node.n_children):
        weight += hands[b].weight
        heaviest = b if hands[b].weight >= hands[heaviest].weight * (1 - 1e-10) else heaviest
    if shares or node.missing_branch == MISSING:
        node.missing_branch = heaviest
    node.n_missing, n_rows, n_entries = unknown.n_rows, 0, 0
    for b in range(node.n_children):
        hands[b].share = hands[b].weight / weight if shares else b == node.missing_branch
        if hands[b].share > 0:
            hands[b].n_rows += unknown.n_rows
            hands[b].n_entries += unknown.n_entries
        n_rows, n_entries = n_rows + hands[b].n_rows, n_entries + hands[b].n_entries
    return n_rows, n_entries


@kernel
def deal_rows(branches: Indices, hands: Array, members: Members, out: Members, start: int) -> None:
    """Write each branch's rows, one branch after another, from out[start] on."""
    for b in range(len(hands)):
        hands[b].next, start = start, start + hands[b].n_rows
    for i in range(len(members.rows)):
        row, weight = members.rows[i], members.weights[i]
        if branches[row] != MISSING:
            _give(hands[branches[row]], row, weight, out)
            continue
        for b in range(len(hands)):
            if hands[b].share > 0:
                _give(hands[b], row, weight * hands[b].share, out)


@kernel(inline=True)
def _give(hand: Record, row: int, weight: float, out: Members) -> None:
    out.rows[hand.next], out.weights[hand.next] = row, weight
    hand.next += 1


@kernel
def deal_entries(branches: Indices, hands: Array, entries: Indices, out: Indices) -> None:
    """Write each branch's entries, one branch after another."""
    start = 0
    for b in range(len(hands)):
        hands[b].next, start = start, start + hands[b].n_entries
    for i in range(len(entries)):
        branch = branches[row_of(entries[i])]
        if branch != MISSING:
            hand = hands[np.uint32(branch)]
            out[np.uint64(hand.next)], hand.next = entries[i], hand.next + 1
            continue
        for b in range(len(hands)):
            if hands[b].share > 0:
                out[hands[b].next] = entries[i]
                hands[b].next += 1


@kernel
def deal_entries_in_two(branches: Indices, n_left: int, entries: Indices, out: Indices) -> None:
    """The same for two branches and no missing value, with both places kept in registers."""
    left, right = 0, n_left
    for i in range(len(entries)):
        branch = branches[row_of(entries[i])]
        out[np.uint64(right if branch else left)] = entries[i]
        left, right = left + 1 - branch, right + branch
