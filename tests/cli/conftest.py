import pytest

from baytop.cli.main import run


@pytest.fixture
def command(capsys):
    """Runs a command that samples nothing, in this process, and returns what it printed."""

    def command(*arguments, status=0):
        try:
            result = run(list(map(str, arguments)))
        except SystemExit as exit:
            result = exit.code
        printed = capsys.readouterr()
        assert result == status, printed.err
        return printed

    return command
