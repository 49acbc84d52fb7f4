"""Eclat (Zaki, 2000): a depth-first search that counts itemsets by intersecting sets of baskets.

The tidset T(P) is the set of baskets that hold the itemset P, so count(P) = |T(P)|. We write P + j
for P with the item j added. The equivalence class [P] lists the items j for which P + j is
frequent, each with its tidset T(P + j).

1. The class of the empty set is the frequent items. Take each of them in turn as the root.
   Unlike the paper, we then keep only the root's baskets, which makes the tidsets short.
2. Take the next item k of the current class [P], and report the itemset P + k.
3. For each later item j of [P], compute T(P + k + j) = T(P + k) ∩ T(P + j). Those j whose count
   reaches `min_count` form the class [P + k].
4. Search [P + k] in the same way, and then return to [P].

The recursion runs on an explicit stack, so that it can pause for Ctrl-C or for more memory. The
class at depth d is the rows from `stack.start[d]` up to `stack.end[d]`. Row s has the item
`stack.items[s]`, the count `stack.counts[s]` and the tidset `T[s]`. Every tidset is a bitset of
`stack.n_words[0]` words. In the code, k and j are the rows of those items.
"""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices
from chalklearn._core.views import matrix_at
from chalklearn.frequent_patterns._bitsets import intersect
from chalklearn.frequent_patterns._criteria import ALL, MAXIMAL, Criteria
from chalklearn.frequent_patterns._machinery.prefix_tree import COUNT, write_node
from chalklearn.frequent_patterns._machinery.projection import Database
from chalklearn.frequent_patterns._machinery.stack import Stack, load_root, reserve, set_class

_WORK_PER_CALL = 2**27  # words intersected: some tens of milliseconds
_WORK_PER_BASKET = 100


@kernel
def eclat(
    data: Database, criteria: Criteria, roots: Indices, d: int, stack: Stack, nodes: Indices
) -> tuple[int, int, int, int]:
    """Resume the search at depth d, and then start each of `roots`, until it is time to pause.

    The itemsets are written to `nodes`, as a prefix tree. Return the new depth, and the numbers of
    roots started, nodes written and itemsets visited. `search_on_threads` calls this repeatedly.
    """
    n_roots = n_nodes = n_visited = work = 0
    while n_nodes + len(stack.row_of) < len(nodes) and work < _WORK_PER_CALL:
        if d == 0:  # step 1
            if n_roots == len(roots) or not load_root(data, criteria, roots[n_roots], stack):
                break
            n_roots += 1
            work += 64 * stack.n_words[0] * _WORK_PER_BASKET + len(stack.row_of)
        elif stack.next_row[d] == stack.end[d]:  # this class is finished, so return to its parent
            d -= 1
            continue
        k, size, n_words = stack.next_row[d], stack.end[d] - stack.start[d], stack.n_words[0]
        if not reserve(stack, stack.end[d] + size):  # the new class is no larger than this one
            break
        T = matrix_at(stack.bits, 0, stack.end[d] + size, n_words)
        stack.next_row[d] += 1
        if criteria.kind == ALL:  # steps 2 and 3
            n_added, first, end = _extend(k, d, T, criteria, stack, nodes[n_nodes:])
        else:
            n_added, first, end = _extend_closed(k, d, T, criteria, stack, nodes[n_nodes:])
        n_nodes, n_visited, work = n_nodes + n_added, n_visited + 1, work + size * n_words
        if first < end and stack.length[d] + n_added < criteria.max_len:  # step 4
            set_class(stack, d + 1, stack.end[d], first, end, stack.length[d] + n_added)
            d += 1
    return d, n_roots, n_nodes, n_visited


@kernel(inline=True)
def _extend(
    k: int, d: int, T: Array, criteria: Criteria, stack: Stack, nodes: Indices
) -> tuple[int, int, int]:
    """Report P + k, and put the class [P + k] in the rows after [P].

    Return how many items were added to P, and the range of the new rows that are to be visited.
    """
    items, counts, length = stack.items, stack.counts, stack.length[d] + 1
    write_node(nodes[0], items[k], length, counts[k])  # step 2
    first = end = stack.end[d]
    if length < criteria.max_len:
        for j in range(k + 1, stack.end[d]):  # step 3
            count = intersect(T[k], T[j], T[end])
            items[end], counts[end] = items[j], count
            if count >= criteria.min_count:  # otherwise the next j overwrites this row
                end += 1
    return 1, first, end


@kernel(inline=True)
def _extend_closed(
    k: int, d: int, T: Array, criteria: Criteria, stack: Stack, nodes: Indices
) -> tuple[int, int, int]:
    """Do what `_extend` does, but visit only closed itemsets.

    If count(P + k + j) = count(P + k), then every basket of P + k holds j, so P + k is not closed
    without it. A later j is added to the itemset at once. For an earlier j, the closed itemset was
    found in j's own branch, and this branch ends. So a class here keeps its earlier items as well,
    for that test only. A closed itemset is maximal if its class is empty.
    """
    items, counts, length = stack.items, stack.counts, stack.length[d]
    write_node(nodes[0], items[k], length + 1, 0)
    n_added, first, end = 1, stack.end[d], stack.end[d]
    for j in range(stack.start[d], stack.end[d]):
        count = intersect(T[k], T[j], T[end])
        if count < counts[k]:
            items[end], counts[end] = items[j], count
            if count >= criteria.min_count:
                end += 1
            if j < k:
                first = end
        elif j < k or (j > k and length + n_added == criteria.max_len):
            return 0, end, end
        elif j > k:
            n_added += 1
            write_node(nodes[n_added - 1], items[j], length + n_added, 0)
    if criteria.kind != MAXIMAL or end == stack.end[d]:
        nodes[n_added - 1, COUNT] = counts[k]
    elif first < end:
        # Look ahead (Bayardo, 1998). If P + k is frequent with all its later items at once, then
        # no other itemset in this branch can be maximal.
        count = _count_together(T, first, end, criteria.min_count)
        if count >= criteria.min_count:
            is_long = length + n_added + end - first > criteria.max_len
            if is_long or _has_frequent_superset(T, stack.end[d], first, end, criteria.min_count):
                return 0, end, end
            for j in range(first, end):
                n_added += 1
                write_node(nodes[n_added - 1], items[j], length + n_added, 0)
            nodes[n_added - 1, COUNT], first = count, end
    return n_added, first, end


@kernel
def _count_together(T: Array, first: int, end: int, min_count: int) -> int:
    """T[end] <- T[first] ∩ ... ∩ T[end - 1]. Return its count, or stop once that is too low."""
    count = intersect(T[first], T[end - 1], T[end])
    for j in range(first + 1, end - 1):
        if count < min_count:
            break
        count = intersect(T[end], T[j], T[end])
    return count


@kernel
def _has_frequent_superset(T: Array, start: int, stop: int, row: int, min_count: int) -> bool:
    """Return whether T[row] ∩ T[j] is frequent for any j in the range. Those rows are spent."""
    j = start
    while j < stop and intersect(T[row], T[j], T[j]) < min_count:
        j += 1
    return j < stop
