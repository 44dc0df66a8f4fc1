import pytest

from imgpca.cli import main


def test_every_command_is_listed_once_with_the_textbook_s_first(cli):
    lines = cli("--help").stdout.partition("Learn or teach PCA:\n")[2].splitlines()
    listed = [line.split()[0] for line in lines if line[:2] == "  " and line[2] != " "]
    assert (listed[0], sorted(listed)) == ("reconstruct", sorted(main.commands))


@pytest.mark.parametrize("name", main.commands)
def test_every_option_is_listed(cli, name):
    words = cli(name, "--help").stdout.replace(",", " ").split()
    flags = {flag for each in main.commands[name].params for flag in each.opts if flag[0] == "-"}
    assert flags <= set(words)


def test_a_student_meets_k_before_nodata(cli):
    text = cli("compress", "--help").stdout
    assert text.index("Components:\n  -k") < text.index("Scientific data:") < text.index("--nodata")


@pytest.mark.parametrize("pair", ["decompress restore", "gallery view", "compare verify"])
def test_commands_that_are_alike_name_each_other(cli, pair):
    for one, other in (pair.split(), pair.split()[::-1]):
        assert f"`{other}`" in cli(one, "--help").stdout
