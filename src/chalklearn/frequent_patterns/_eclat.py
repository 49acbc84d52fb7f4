"""Eclat (Zaki, 2000): a depth-first search that intersects sets of baskets.

With T(P) the baskets that hold the itemset P, a step of the search is

    T(P + k + j) = T(P + k) ∩ T(P + j),        count(P + k + j) = |T(P + k + j)|.

A frame of the stack lists the frequent extensions P + j of one itemset, with their sets.
"""

import threading
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.threads import SharedRange, run_together, thread_count
from chalklearn._core.types import Array, Indices
from chalklearn._core.views import matrix_at
from chalklearn.frequent_patterns._bitsets import WORDS_PER_LINE, intersect, n_words
from chalklearn.frequent_patterns._goal import ALL, MAXIMAL, Goal, check_room
from chalklearn.frequent_patterns._outline import COUNT, Outline, write_line
from chalklearn.frequent_patterns._projection import (
    Database,
    find_companions,
    n_baskets_with,
    project,
)

_ENTRIES_PER_THREAD = 5000
_TASKS_PER_THREAD = 8
_LINES_PER_PAGE = 2**15
_WORK_PER_CALL = 2**27  # words intersected: some tens of milliseconds
_WORK_PER_BASKET = 100

_FIRST, _NEXT, _END, _LENGTH = range(4)  # a frame's slots, the next to visit, and |P|
_DEPTH, _STARTED, _WORDS, _NEEDED = range(4)  # the top frame, first items taken, and sizes in words


class _Stack(NamedTuple):
    """A search that can be put down and taken up. Slot s has an item, a count and a bitset."""

    items: Indices
    counts: Indices
    bits: Array
    frames: Indices
    slots: Indices  # scratch for a projection
    state: Indices


def eclat(data: Database, goal: Goal, n_jobs: int | None) -> Outline:
    """Search from each first item in turn. Threads share out the first items."""
    n_items = len(data.item_starts) - 1
    n_threads = min(thread_count(n_jobs), len(data.items) // _ENTRIES_PER_THREAD + 1)
    n_tasks = min(n_items, n_threads * _TASKS_PER_THREAD if n_threads > 1 else 1)
    tasks, stopped = SharedRange(n_tasks), threading.Event()
    pages: list[Indices] = []
    n_visited = [0] * n_threads

    def work(rank: int) -> None:
        stack, page = _new_stack(n_items), np.empty((_LINES_PER_PAGE + n_items, 3), np.int32)
        written = []  # a thread's pages must stay in order
        for task in tasks:
            firsts, stack.state[_STARTED] = np.arange(task, n_items, n_tasks), 0
            while not stopped.is_set() and _has_more(stack, firsts):
                stack = _with_room(stack)
                n_lines, n_itemsets = explore(data, goal, firsts, stack, page)
                written.append(page[:n_lines].copy())
                n_visited[rank] += n_itemsets
                check_room(max(sum(n_visited), _n_implied(stack, goal)), goal)
        pages.extend(written)

    try:
        run_together(work, n_threads, stop=stopped.set)
    finally:
        stopped.set()  # Ctrl-C may have come while this thread waited for the others
    return Outline(pages)


def _new_stack(n_items: int) -> _Stack:
    nothing, frames = np.empty(0, np.int32), np.zeros((n_items + 2, 4), np.int64)
    state = np.array([0, 0, 0, 2**14], np.int64)
    return _Stack(nothing, nothing, state[:0], frames, np.empty(n_items, np.int32), state)


def _with_room(stack: _Stack) -> _Stack:
    if stack.state[_NEEDED] <= len(stack.bits):
        return stack
    bits = aligned_zeros(2 * int(stack.state[_NEEDED]), np.int64)
    bits[: len(stack.bits)] = stack.bits
    items, counts = (np.resize(old, len(bits) // WORDS_PER_LINE) for old in stack[:2])
    return stack._replace(items=items, counts=counts, bits=bits)


def _has_more(stack: _Stack, firsts: Indices) -> bool:
    return bool(stack.state[_DEPTH] > 0 or stack.state[_STARTED] < len(firsts))


def _n_implied(stack: _Stack, goal: Goal) -> int:
    """Every subset of a frequent itemset is frequent, so a long one proves that there are many."""
    return int(2 ** int(stack.state[_DEPTH])) - 1 if goal.kind == ALL else 0


@kernel
def explore(
    data: Database, goal: Goal, firsts: Indices, stack: _Stack, page: Indices
) -> tuple[int, int]:
    """Search on until the end, or until time or room runs out. Count the lines and the visits."""
    state, n_lines, n_itemsets, work = stack.state, 0, 0, 0
    while n_lines < _LINES_PER_PAGE and work < _WORK_PER_CALL:
        frame = stack.frames[state[_DEPTH]]
        if state[_DEPTH] == 0:
            if state[_STARTED] == len(firsts) or not _open(data, goal, firsts, stack):
                break
            work += 64 * state[_WORDS] * _WORK_PER_BASKET + len(stack.slots)
        elif frame[_NEXT] == frame[_END]:
            state[_DEPTH] -= 1
            continue
        elif not _fits(stack, 2 * frame[_END] - frame[_FIRST]):
            break
        n_lines += visit(goal, stack, page[n_lines:])
        n_itemsets += 1
        work += (frame[_END] - frame[_FIRST]) * state[_WORDS]
    return n_lines, n_itemsets


@kernel
def _open(data: Database, goal: Goal, firsts: Indices, stack: _Stack) -> bool:
    """Fill the bottom frame with the next first item and its companions, if there is room."""
    item = firsts[stack.state[_STARTED]]
    lowest, size = item if goal.kind == ALL else 0, n_baskets_with(data, item)
    n_slots = find_companions(data, item, lowest, goal.min_count, stack.slots)
    stack.state[_WORDS] = n_words(size)
    if not _fits(stack, 2 * n_slots):
        return False
    if n_slots > 1 or goal.kind != ALL:
        T = matrix_at(stack.bits, 0, n_slots + 1, n_words(size))
        project(data, item, lowest, stack.slots, T)
    for j in range(lowest, len(stack.slots)):
        if stack.slots[j] >= 0:
            stack.items[stack.slots[j]] = j
    stack.counts[stack.slots[item]] = size
    _set_frame(stack.frames[0], 0, stack.slots[item], n_slots, 0)
    stack.state[_STARTED] += 1
    return True


@kernel(inline=True)
def visit(goal: Goal, stack: _Stack, lines: Indices) -> int:
    """Write down the top frame's next itemset P + k, push its extensions, and count the lines.

    For closed itemsets, an item j with count(P + k + j) = count(P + k) is in every basket of
    P + k. If j comes after k it joins the itemset. If before, j's own branch has covered this one.
    """
    frame, items, counts = stack.frames[stack.state[_DEPTH]], stack.items, stack.counts
    k, first, length = frame[_NEXT], frame[_END], frame[_LENGTH]
    T = matrix_at(stack.bits, 0, 2 * first - frame[_FIRST], stack.state[_WORDS])
    frame[_NEXT] += 1
    write_line(lines[0], items[k], length + 1)
    n_lines, end, n_earlier = 1, first, 0
    start = frame[_FIRST] if goal.kind != ALL else k + 1 if length + 1 < goal.max_len else first
    for j in range(start, first):
        count = intersect(T[k], T[j], T[end])
        if goal.kind == ALL or count < counts[k]:
            items[end], counts[end] = items[j], count
            end += count >= goal.min_count
            n_earlier += j < k and count >= goal.min_count
        elif j < k or (j > k and length + n_lines == goal.max_len):
            return 0
        elif j > k:
            n_lines += 1
            write_line(lines[n_lines - 1], items[j], length + n_lines)
    if goal.kind != MAXIMAL or end == first:
        lines[n_lines - 1, COUNT] = counts[k]
    if first + n_earlier < end and length + n_lines < goal.max_len:
        stack.state[_DEPTH] += 1
        pushed = stack.frames[stack.state[_DEPTH]]
        _set_frame(pushed, first, first + n_earlier, end, length + n_lines)
    return n_lines


@kernel(inline=True)
def _fits(stack: _Stack, n_slots: int) -> bool:
    stack.state[_NEEDED] = n_slots * stack.state[_WORDS]
    return bool(stack.state[_NEEDED] <= len(stack.bits))


@kernel(inline=True)
def _set_frame(frame: Indices, first: int, following: int, end: int, length: int) -> None:
    frame[_FIRST], frame[_NEXT], frame[_END], frame[_LENGTH] = first, following, end, length
