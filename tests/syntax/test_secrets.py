import pytest

from moabsim.syntax.secrets import mask_name, mask_secrets, secret_words


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("CLIENTCFG[a] KEY=abc AUTH=admin1", "CLIENTCFG[a] KEY=*** AUTH=admin1"),
        ("CLIENTCFG[a] KYE=abc MAXJOB=7", "CLIENTCFG[a] KYE=*** MAXJOB=*"),
        ("AMCFG[a] cskey = a c PORT=1 # old", "AMCFG[a] cskey = * * PORT=1 # ***"),
        ("RMCFG[a] PASSWORD=\\\n  abc", "RMCFG[a] PASSWORD=\\\n  ***"),
        ("mongopassword\tabc\nFSDEPTH 7", "mongopassword\t***\nFSDEPTH 7"),
        ("AMCFG[a] SERVER=https://h/x", "AMCFG[a] SERVER=***********"),
        ('QOSCFG[a] TRIGGER=Action="x MAXJOB=3" MAXJOB=4', "QOSCFG[a] TRIGGER=********* ********* MAXJOB=4"),
        ("RMCFG[a] TYPE=PBS,PW=abc", "RMCFG[a] TYPE=PBS,PW=***"),
        ("USERCFG[a] MAXJOB={{ 'abc' }}", "USERCFG[a] MAXJOB=** ***** **"),
        ("QUEUETIMEWEIGHT hunter2", "QUEUETIMEWEIGHT *******"),
        ("BACKFILLPOLICY S3cr3t!", "BACKFILLPOLICY *******"),
        (
            "USERCFG[a] MAXJOB=Xk9q2 MAXMEM= Tr0ub MAXPROC=4",
            "USERCFG[a] MAXJOB=***** MAXMEM= ***** MAXPROC=4",
        ),
        ("SITEPIN 1234", "SITEPIN ****"),
        ("#INCLUDE ftp://a:b@c", "#INCLUDE ***********"),
        ("FSDEPTH 7 # moabsim: ignore=a-b, c  why", "FSDEPTH 7 # moabsim: ignore=a-b, c  ***"),
    ],
)
def test_what_is_not_policy_is_masked_in_place(text, masked):
    assert mask_secrets(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "BYPASSWEIGHT 10",
        "USERCFG[u1] MAXPROC=10k,1O MAXJOB=unlimited MAXWC=1d12h MAXMEM=1.5GB QLIST=q1",
        "BACKFILLPOLICY first_fit",
        "USERCFG[mickey] MAXJOB = 4 MAXPROC=64, 128 QLIST=high low",
        "USRCFG[ann] MAXPORC=4",
        "BACKFILPOLICY FIRSTFIT",
        "SRCFG[a] HOSTLIST=n[01-16],\\\n  gpu1 RESOURCES=PROCS=4;MEM=2gb ACL=USER==ann",
        "NODECFG[DEFAULT] PRIORITYF='SPEED - 2 * LOAD'",
        "#INCLUDE /opt/moab/limits.cfg",
        "",
    ],
)
def test_policy_is_shown_with_its_mistakes(text):
    assert mask_secrets(text) == text


def test_a_name_is_shown_and_a_pasted_password_is_not():
    assert list(map(mask_name, ["SITEPOLICY", "backfilpolicy", "x7Gq2"])) == [
        "SITEPOLICY",
        "backfilpolicy",
        "*****",
    ]


def test_a_comments_words_do_not_garble_a_message():
    line = "USERCFG[ann] MAXJOB=0 # no limit"
    assert secret_words(line, mask_secrets(line)) is None
