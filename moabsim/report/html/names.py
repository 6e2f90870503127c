"""Takes the names of users out of a page."""

import html
import re

from moabsim.diagnostics import printable
from moabsim.report.user_names import users_of
from moabsim.source.model import Source

_TEXT = re.compile(r"(?s)<style.*?</style>|<[^>]*>|([^<]+)")
# To hide a user called jan in these too would spoil the time axis, and give the name away.
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = rf"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?[0-9]{{1,2}} {_MONTH}\b|\b{_MONTH} [0-9]{{4}}\b"


def without_user_names(page: str, *sources: Source) -> str:
    """Each becomes U1, U2 and so on, in any text: a group or a file may be named after its user.

    Numbers stay, as in a log whose users are numbered already.
    """
    users = [name for source in sources for name in users_of(source)]
    names = dict.fromkeys(printable(name) for name in dict.fromkeys(users) if not name.isdecimal())
    if not names:
        return page
    aliases = {name.casefold(): f"U{number}" for number, name in enumerate(names, 1)}
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"({_DATE})|(?i:(?<![^\W_])(?:{any_name})(?![^\W_]))")

    def hidden(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return html.escape(
            pattern.sub(lambda name: name[1] or aliases.get(name[0].casefold(), "U"), html.unescape(found[1]))
        )

    return _TEXT.sub(hidden, page)
