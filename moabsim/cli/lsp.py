"""`moabsim lsp`."""

import click

from moabsim import extras
from moabsim.cli.options import dialect_option


@click.command("lsp")
@dialect_option
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors always pass it
def command(dialect: str | None) -> None:
    """Serve lint to an editor, by the Language Server Protocol on standard input and output.

    It gives findings as you type, quick fixes, completion of names, and on hover what a setting
    means and whether it is simulated. Your editor starts it.

    \b
    Example, for init.lua in Neovim 0.11 or later:
      vim.filetype.add({ filename = { ["moab.cfg"] = "moab", ["maui.cfg"] = "moab" } })
      vim.lsp.config("moabsim", { cmd = { "moabsim", "lsp" }, filetypes = { "moab" } })
      vim.lsp.enable("moabsim")
    """
    extras.require("lsp", "moabsim lsp")
    from moabsim.lsp.server import serve

    serve(dialect)
