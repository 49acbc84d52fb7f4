"""Where each node goes in a picture of a tree."""

Branches = dict[int, list[int]]  # for each node that is opened, the children that are shown
Places = dict[int, tuple[float, float]]  # for each node, its depth and its position across the tree


def places_of(branches: Branches) -> Places:
    """Give each leaf its own position, and put a parent midway between its children."""
    order, stack, across, depths = [], [0], dict[int, float](), {0: 0}
    while stack:
        node = stack.pop()
        order.append(node)
        if node not in branches:
            across[node] = len(across)
        depths |= dict.fromkeys(branches.get(node, ()), depths[node] + 1)
        stack += reversed(branches.get(node, ()))
    for node in reversed(order):
        if node in branches:
            across[node] = (across[branches[node][0]] + across[branches[node][-1]]) / 2
    return {node: (depths[node], across[node]) for node in order}


def extent_of(places: Places) -> tuple[float, float]:
    """Return the numbers of levels and of leaves."""
    return max(x for x, _ in places.values()) + 1, max(y for _, y in places.values()) + 1
