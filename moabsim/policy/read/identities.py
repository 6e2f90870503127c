"""Reading IDCFG. The settings that its file holds are merged with the others by `Sheet`."""

from moabsim.diagnostics import Notice
from moabsim.policy.model import Kind, Setting
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS, Sheet
from moabsim.syntax.includes import as_loss

_BLOCKABLE = {"user": Kind.USER, "group": Kind.GROUP, "acct": Kind.ACCOUNT, "account": Kind.ACCOUNT}


def read_identities(sheet: Sheet, *, fairshare: bool) -> dict[Kind, Setting[frozenset[str]]]:
    """For each kind in BLOCKCREDLIST, the only names whose jobs may run."""
    imported, notices = sheet.imported, sheet.notices
    known = {}
    for name, section in sheet.objects("IDCFG").items():
        server, blocked = section.word("SERVER"), section.items("BLOCKCREDLIST")
        if server is None:
            continue
        if imported is None:
            message = (
                f"IDCFG[{name}] is not simulated, as we run no program and open no URL; "
                "save its output in a file, and name that with SERVER=file://PATH"
            )
            notices.not_simulated.append(Notice("IDCFG", message, server.span))
        elif imported.failure:
            message = f"IDCFG[{name}] is not simulated, as its file is not read: {imported.failure}"
            notices.not_simulated.append(as_loss(Notice("IDCFG", message, server.span)))
        else:
            message = "each line of IDCFG's file is taken to act as a *CFG line at the end of the config"
            notices.assume("identity-file", message, server.span)
            if blocked and not fairshare:
                section.ignore("BLOCKCREDLIST", why="there is no FSPOLICY")
            elif blocked:
                for kind in filter(None, (_BLOCKABLE.get(word.lower()) for word in blocked.value)):
                    lines = (
                        each for each in imported.statements if CREDENTIAL_PARAMETERS[each.name.text] is kind
                    )
                    known[kind] = Setting(
                        frozenset(each.index.text for each in lines if each.index), blocked.span
                    )
    return known
