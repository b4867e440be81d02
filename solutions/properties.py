from hypothesis import given
from hypothesis import strategies as st


@st.composite
def heaps(draw):
    sizes = draw(st.lists(st.sampled_from([1, 2, 5, 7, 8]), min_size=1, max_size=3))
    pointers = [(index, offset) for index, size in enumerate(sizes) for offset in (0, 8 * size)]
    words = st.sampled_from(draw(st.sampled_from([[1, 255], [1, 255, *pointers], pointers])))
    blocks = [
        {
            "words": [draw(words) for _ in range(size)],
            "align": draw(st.sampled_from([16, 64])),
            "pinned": draw(st.sampled_from([False, False, True])),
        }
        for size in sizes
    ]
    return blocks, draw(st.sampled_from(range(len(sizes))))


@given(heap=heaps())
def test_a_move_changes_only_addresses(move, heap):
    blocks, chosen = heap
    before, after = move(blocks, chosen)
    for index, (block, (address, values)) in enumerate(zip(blocks, after, strict=True)):
        assert (address != before[index][0]) == (index == chosen and not block["pinned"])
        assert address % block["align"] == 0
        assert values == [
            w if isinstance(w, int) else after[w[0]][0] + w[1] for w in block["words"]
        ]
