"""Growing a tree, one node at a time: examine each new node, and split the most urgent.

The rows and entries of a node lie in one of two piles, and it deals them to the same places in the
other. Only C4.5's children can need more room than their parent, since they share rows. It always
splits the node that lies last, so that the room above is free.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import atomic_read
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn.tree._dealing import (
    Dealer,
    Members,
    count_hands,
    deal_entries,
    deal_entries_in_two,
    deal_rows,
    part_of,
)
from chalklearn.tree._heap import pop, push
from chalklearn.tree._impurity import (
    ABSOLUTE_ERROR,
    BLOCKS,
    SQUARED_ERROR,
    WEIGHT,
    Criterion,
    Terms,
    add_rows,
    cost,
    is_for_classes,
)
from chalklearn.tree._nodes import EACH_VALUE, Record, Structure
from chalklearn.tree._recipe import C45, NO_LIMIT, Recipe
from chalklearn.tree._search import NOTHING, TOTAL, Scratch, Search
from chalklearn.tree._selection import Features, choose_column, ranks_columns, write_test
from chalklearn.tree._summary import is_pure, set_targets, sign_weights

PROGRESS = np.dtype(
    [(name, "i8") for name in ("n_nodes", "n_examined", "n_waiting", "n_leaves", "n_codes")]
    + [(name, "i8") for name in ("nodes_wanted", "rows_wanted", "entries_wanted")]
    + [("most_to_set_aside", "i8")],  # entries
    align=True,
)
_FEWEST_ENTRIES_FOR_A_THREAD, _FEWEST_LEVELS_FOR_A_THREAD = 2**15, 3


class Workshop(NamedTuple):
    """What the search for a test works with."""

    recipe: Recipe
    criterion: Criterion
    targets: Matrix  # [output, row]
    features: Features
    terms: Terms
    sums: Vector
    n_sums: int  # rows of that buffer, once it has a shape
    scratch: Scratch
    stop: Indices


class Growth(NamedTuple):
    tree: Structure
    sites: Array
    queue: Array  # of the nodes that have a test and wait to be split
    members: tuple[Members, Members]  # at even and odd depths
    entries: tuple[Indices, Indices, Indices]  # the same, and the root's
    progress: Array


@kernel
def grow_some(growth: Growth, workshop: Workshop, dealer: Dealer, most_entries: int) -> bool:
    """Examine about that many entries, or fill an array. Return whether the tree is complete."""
    progress, work = growth.progress[0], 0
    while work < most_entries and not atomic_read(workshop.stop):
        if progress.n_examined < progress.n_nodes:
            if progress.n_codes + len(workshop.scratch.groups) > len(growth.tree.codes):
                return False
            _examine(growth, workshop, progress.n_examined)
            work += growth.sites[progress.n_examined].n_entries + 10
            progress.n_examined += 1
        elif progress.n_waiting == 0 or progress.n_leaves >= workshop.recipe.max_leaves:
            return True
        elif not _split(growth, workshop, dealer, growth.queue[0].item):
            return False
    return False


@kernel(inline=True)
def _examine(growth: Growth, workshop: Workshop, at: int) -> None:
    """Find what a node predicts. If it has a good test, put it in the queue."""
    node, site, progress = growth.tree.nodes[at], growth.sites[at], growth.progress[0]
    recipe, (members, entries) = workshop.recipe, _contents(growth, at)
    site.is_set_aside = (
        _FEWEST_ENTRIES_FOR_A_THREAD <= site.n_entries <= progress.most_to_set_aside
        and site.depth + _FEWEST_LEVELS_FOR_A_THREAD <= recipe.max_depth
    )
    if node.n_rows == 0 or site.is_set_aside:
        return
    criterion, sums = _summarise(workshop, members, site, growth.tree.values[at])
    node.weight = sums[TOTAL, WEIGHT]
    if is_pure(workshop.targets, members.rows):
        return
    node.impurity = site.cost / node.weight / criterion.n_outputs
    if site.depth >= recipe.max_depth or node.n_rows < recipe.min_rows_split:
        return
    codes, values = growth.tree.codes[progress.n_codes :], workshop.features.levels.values
    search = Search(recipe, criterion, workshop.terms, sums, entries, values, site, workshop.stop)
    is_ranking = ranks_columns(search, len(workshop.features.facts))
    while True:  # twice, if ranking may have overwritten the best test's subset
        best = choose_column(search, workshop.features, workshop.scratch, codes, is_ranking)
        if not (is_ranking and best >= 0 and workshop.scratch.columns[best].n_categories):
            break
        is_ranking = False
    if best >= 0:
        column = workshop.scratch.columns[best]
        write_test(search, workshop.features, column, node)
        node.first_code, site.middle = progress.n_codes, column.middle
        progress.n_codes += node.n_codes
        urgency = column.gain if recipe.max_leaves < NO_LIMIT else float(site.first_row)
        push(growth.queue, progress.n_waiting, -urgency, at)
        progress.n_waiting += 1


@kernel(inline=True)
def _summarise(
    workshop: Workshop, members: Members, site: Record, value: Vector
) -> tuple[Criterion, Matrix]:
    """Set a node's value, its rows' terms and their TOTAL."""
    criterion, terms, rows = _fitted_to(workshop.criterion, members), workshop.terms, members.rows
    width = BLOCKS + criterion.n_outputs * criterion.block
    sums = matrix_at(workshop.sums, 0, workshop.n_sums, width)
    for s in range(width):
        sums[NOTHING, s] = sums[TOTAL, s] = 0.0
    for i in range(len(rows)):
        terms.weights[rows[i]] = members.weights[i]
    if not is_for_classes(criterion):
        set_targets(criterion, workshop.targets, rows, terms, workshop.scratch.heap, value)
    elif criterion.block == 2:
        sign_weights(rows, terms)
    add_rows(criterion, terms, rows, sums[TOTAL])
    for k in range(len(value) if is_for_classes(criterion) else 0):
        value[k] = sums[TOTAL, BLOCKS + k] / sums[TOTAL, WEIGHT]
    site.origin = value[0] if criterion.code == SQUARED_ERROR else 0.0
    site.cost = max(cost(criterion, sums[TOTAL], sums[NOTHING]), 0.0)
    return criterion, sums


@kernel(inline=True)
def _fitted_to(criterion: Criterion, members: Members) -> Criterion:
    """Shrink the tree of ranks to the least that has a leaf for each of a node's rows."""
    block = criterion.block
    while criterion.code == ABSOLUTE_ERROR and (block + 2) // 8 >= len(members.rows):
        block = block // 2 - 1
    return Criterion(criterion.code, criterion.n_outputs, block)


@kernel(inline=True)
def _split(growth: Growth, workshop: Workshop, dealer: Dealer, at: int) -> bool:
    """Give the first node in the queue its children. Return False if there is no room for them."""
    node, site, progress = growth.tree.nodes[at], growth.sites[at], growth.progress[0]
    (members, entries), facts = _contents(growth, at), workshop.features.facts[node.feature]
    n_branches = node.n_children = facts.n_categories if node.test == EACH_VALUE else 2
    shares, pile = workshop.recipe.algorithm == C45, (site.depth + 1) % 2
    n_rows, n_entries = count_hands(dealer, node, growth.tree.codes, members, shares)
    if not _has_room(growth, site, n_branches, n_rows, n_entries):
        return False
    pop(growth.queue, progress.n_waiting)
    progress.n_waiting -= 1
    hands = dealer.hands[:n_branches]
    deal_rows(dealer.branches, hands, members, growth.members[pile], site.first_row)
    if site.depth + 1 < workshop.recipe.max_depth:
        out = growth.entries[pile][site.first_entry :]
        if n_branches == 2 and node.n_missing == 0:
            deal_entries_in_two(dealer.branches, hands[0].n_entries, entries, out)
        else:
            deal_entries(dealer.branches, hands, entries, out)
    _add_children(growth, at, hands, facts.direction)
    return True


@kernel(inline=True)
def _has_room(growth: Growth, site: Record, n_nodes: int, n_rows: int, n_entries: int) -> bool:
    progress = growth.progress[0]
    progress.nodes_wanted = progress.n_nodes + n_nodes
    progress.rows_wanted = site.first_row + n_rows
    progress.entries_wanted = site.first_entry + n_entries
    return bool(
        progress.nodes_wanted <= len(growth.sites)
        and progress.rows_wanted <= len(growth.members[0].rows)
        and progress.entries_wanted <= len(growth.entries[0])
    )


@kernel(inline=True)
def _add_children(growth: Growth, at: int, hands: Array, direction: int) -> None:
    """Under a monotonic constraint, the parent's `middle` bounds one from above, one from below."""
    node, site, progress = growth.tree.nodes[at], growth.sites[at], growth.progress[0]
    node.first_child, first_row, first_entry = progress.n_nodes, site.first_row, site.first_entry
    for b in range(len(hands)):
        growth.tree.nodes[progress.n_nodes + b].n_rows = hands[b].n_rows
        child, side = growth.sites[progress.n_nodes + b], direction * (2 * b - 1)
        child.depth, child.n_entries = site.depth + 1, hands[b].n_entries
        child.first_row, child.first_entry = first_row, first_entry
        child.lower = site.middle if side > 0 else site.lower
        child.upper = site.middle if side < 0 else site.upper
        first_row, first_entry = first_row + hands[b].n_rows, first_entry + hands[b].n_entries
    progress.n_nodes += len(hands)
    progress.n_leaves += len(hands) - 1


@kernel(inline=True)
def _contents(growth: Growth, at: int) -> tuple[Members, Indices]:
    """Return a node's rows and entries. The root's entries are never written over."""
    site, n_rows = growth.sites[at], growth.tree.nodes[at].n_rows
    members = part_of(growth.members[site.depth % 2], site.first_row, site.first_row + n_rows)
    pile = growth.entries[site.depth % 2 if site.depth else 2]
    return members, pile[site.first_entry : site.first_entry + site.n_entries]
