import re
import shlex

import pytest
import typer
import yaml
from manual import PAGES, blocks

from seldflow.cli.main import app
from seldflow.config.loading import Config
from seldflow.config.reference import generated_files

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_settings_page_and_the_schema_are_current():
    for path, text in generated_files().items():
        assert path.read_text() == text, "Run `python -m seldflow.config.reference`."


def test_every_config_in_the_manual_is_valid():
    texts = [block.text for page in PAGES for block in blocks(page) if block.language == "yaml"]
    assert len([Config(yaml.safe_load(text)) for text in texts]) >= 5


def test_every_command_in_the_manual_and_the_help_parses():
    root = typer.main.get_command(app)
    lines = [line for page in PAGES for block in blocks(page) for line in block.text.splitlines()]
    lines += [command.help.partition("Example: ")[2] for command in root.commands.values()]
    calls = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("seldflow ")]
    assert len(calls) > 30
    for name, *arguments in calls:
        root.commands[name].make_context(name, arguments)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
