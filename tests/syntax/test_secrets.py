import pytest

from moabsim.syntax.secrets import mask_secrets


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("CLIENTCFG[a] KEY=abc AUTH=admin1", "CLIENTCFG[a] KEY=*** AUTH=admin1"),
        ("CLIENTCFG[a] KYE=abc HOST=h", "CLIENTCFG[a] KYE=*** HOST=h"),
        ("#AMCFG[a] cskey = a#c d PORT=1 # old", "#AMCFG[a] cskey = *** * PORT=1 # old"),
        ("RMCFG[a] PASSWORD=\\\n  abc", "RMCFG[a] PASSWORD=\\\n  ***"),
        ("mongopassword\tabc\nFSDEPTH 7", "mongopassword\t***\nFSDEPTH 7"),
        ("AMCFG[a] SERVER=https://ann:p@s/s@host/x", "AMCFG[a] SERVER=https://ann:*****@host/x"),
        ('QOSCFG[a] TRIGGER=Action="x --api-key abc -v"', 'QOSCFG[a] TRIGGER=Action="x --api-key *** -v"'),
        ('SRCFG[a] TRIGGER=Action="curl -u ann:abc x"', 'SRCFG[a] TRIGGER=Action="curl -u ann:*** x"'),
        ("Action=\"x -H 'Authorization: Bearer abc'\"", "Action=\"x -H 'Authorization: Bearer ***'\""),
    ],
)
def test_secrets_are_masked_in_place(text, masked):
    assert mask_secrets(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "BYPASSWEIGHT 10",
        "USERCFG[mickey] MAXJOB=4",
        "# the key point",
        "IDCFG[a] SERVER=http://host:80/x",
        "",
    ],
)
def test_other_text_is_left_alone(text):
    assert mask_secrets(text) == text
