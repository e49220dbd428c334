import pytest

from pricewire.core.textfile import BadFile
from pricewire.crawler.edgelist import read_edge_list


def read(tmp_path, text):
    path = tmp_path / "links.txt"
    path.write_text(text, encoding="utf-16")
    edges = read_edge_list(path)
    links = zip(edges.sources, edges.targets, strict=True)
    return [(edges.names[source], edges.names[target]) for source, target in links], edges.problems


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2   3",
        "# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "1, 2\n2, 3\n",
        "1 -> 2\n2 -> 3\n",
        "1 2 0.5\n2 3 1.5\n",
        'sep=;\r\nMy links;\r\n;\r\nTo;From\r\n"2";"1"\r\n3;2\r\n',
        "von,nach\n1,2\n2,3\n",
    ],
)
def test_the_same_graph_however_it_is_written(tmp_path, text):
    assert read(tmp_path, text) == ([("1", "2"), ("2", "3")], [])


def test_separators_inside_names(tmp_path):
    assert read(tmp_path, "http://a.test/1,2 http://b.test/\n")[0] == [("http://a.test/1,2", "http://b.test/")]
    assert read(tmp_path, "New York,Los Angeles\n")[0] == [("New York", "Los Angeles")]


def test_a_bad_line_is_reported_and_the_rest_kept(tmp_path):
    assert read(tmp_path, "a,b\n\nc\nb,a\n") == (
        [("a", "b"), ("b", "a")],
        [(3, "expected a source and a target, found 'c'")],
    )


def test_a_file_without_links(tmp_path):
    with pytest.raises(BadFile, match="no links found"):
        read(tmp_path, "# nothing\n")
