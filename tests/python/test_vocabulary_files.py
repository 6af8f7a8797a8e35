"""The vocabulary file of the fixed unigram sampler, as editors and spreadsheets save it."""

import pytest

CLEAN = "the,8\nof,4\nand, or,4\n"


def chances(tf, path):
    """The expected count of each class in one draw, which is its share of the counts."""
    drawn = tf.random.fixed_unigram_candidate_sampler(
        [[0, 1, 2]], 3, 1, False, 3, vocab_file=str(path)
    )
    return drawn.true_expected_count.numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN + "\n \n",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN,
        "8\n4\n4.0\n",
        "\ufeff8\r\n4\r\n4\r\n\r\n",
    ],
)
def test_a_saved_file_reads_as_a_clean_one(tf, tmp_path, text):
    (tmp_path / "words.csv").write_bytes(text.encode())
    assert chances(tf, tmp_path / "words.csv") == [[0.5, 0.25, 0.25]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("word,count\n" + CLEAN, "line 1: word,count"), ("a,1\n\nb,2\nc;3\n", "line 4: c;3")],
)
def test_a_line_without_a_count_is_named(tf, tmp_path, text, message):
    (tmp_path / "words.csv").write_text(text)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        chances(tf, tmp_path / "words.csv")
