"""Made-up secrets, in the forms that sites might write, against every output."""

import re
from pathlib import Path

import pytest

from tests.cli.running import run

# Each secret holds "zq". Most lines also have a fault, so that lint quotes them.
CONFIG = r"""QUEUETIMEWEIGHT 1
USERCFG[DEFAULT] MAXPROC=2, 4 # the root password is zq01Ab
 NODECFG[DEFAULT] TRIGGER=AType=exec,EType=fail,Action="/bin/ipmitool -U admin -P zq02-x power on" MAXJOB= 4
schedcfg[site] TRIGGER=AType=exec,EType=start,Action="/usr/bin/mysql -umoab -pzq03 -e flush"
QOSCFG[high] PRIORITY=1O TRIGGER=Action="sshpass -p zqlower ssh root@h"
QOSCFG[low] TRIGGER=Action='curl https://hooks.example.org/T0/zq05' MAXJOB=2,1
CLASSCFG[batch] JOBTRIGGER=Action=/bin/notify zq06 --now MAXJOB = 9
RMCFG[power] TYPE=NATIVE ENV=IPMI_PW=zq07 TIMEOUT=x
RMCFG[power] ENV=IPMI_PW=zq08
RMCFG[web] CLUSTERQUERYURL=exec:///opt/query.pl?auth=zq09 FLAGS=
IDCFG[ldap] SERVER=ldap://h bindpw=zq10
AMCFG[mam] SERVER=mam://moab:zq11@h:7112 SERVER=mam://moab:zq12@h:7112
CLIENTCFG[RM:a] KEY=zq13 zq14
CLIENTCFG[RM:b] KYE=zq15 CSKEY = zq16
CLIENTCFG[RM:c] KEY=\
   zq17
MONGOSERVER mongodb://moab:zq18@h
MONGOSERVER zq19
MESSAGEQUEUESECRETKEY zq20/base64==
MAILPROGRAM /bin/mailx -S smtp-auth-password=zq21
SITELOGIN admin zq22
USERCFG[ann] COMMENT="vpn pin zq23" MAXJOB=4 MAXJOB=5
USERCFG[bob] VARIABLE=cred=zq24 MAXPORC=4 APIAUTH=zq25
USERCFG[cy] MAXJOB=4 zq26
USERCFG[di] MAXJOB=4,AUTHZ=zq27
#CLIENTCFG[old] KEY=zq28
SRCFG[a] HOSTLIST=n1 DESCRIPTION="door code zq29
NODECFG[n1] TRIGGER=Action="/bin/x -p zq30#zq31" FEATURES=a,
  -P zq32 power off"
LOGFILE /var/log/zq33.log extra
INVALIDFSTREEMSG "ask for zq34"
zq35Pasted
GEVENTCFG[hot] ACTION=execute:/bin/x,zq36 REARM=1x
NOTIFICATIONPROGRAM=/bin/page zq37
"""
SETTING = "RMCFG[x] ENV=PW=zq38"
ON_JOBS = ("--nodes", "2x4", "--jobs", "jobs.csv")
COMMANDS = [
    *(("lint", "site.cfg", "--format", each) for each in ("text", "json", "sarif", "github")),
    ("lint", "site.cfg", "--diff", "--unsafe-fixes"),
    *(("show", "site.cfg", "--format", each) for each in ("text", "json")),
    *(("simulate", "site.cfg", *ON_JOBS, "--format", each) for each in ("text", "csv", "json")),
    ("explain", "site.cfg", *ON_JOBS, "--job", "2"),
    ("compare", "plain.cfg", "site.cfg", *ON_JOBS, "--set-other", SETTING, "--html", "out/a.html"),
    *(("compare", "plain.cfg", "site.cfg", "--format", each) for each in ("text", "json", "markdown")),
    ("compare", "site.cfg", "plain.cfg"),
    ("explain", "site.cfg", *ON_JOBS, "--try", "user=ann qos=high class=batch", "--all"),
    ("explain", "site.cfg", *ON_JOBS, "--job", "2", "--mail"),
    ("audit", "site.cfg", *ON_JOBS[:3], "log.csv", "--save", "out/events.csv", "--html", "out/audit.html"),
    ("verify", "site.cfg", "--set", SETTING, "--max-wait", "1m", "--search", "--save", "out/found.toml"),
    ("tune", "site.cfg", *ON_JOBS, "--set", SETTING, "--vary", "XFACTORWEIGHT=1,2", "--workers", "1"),
    ("export", "slurm", "site.cfg", *ON_JOBS, "--out", "out"),
    ("test", "check.toml"),
]


@pytest.mark.parametrize("dialect", ["moab", "maui"])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: f"{command[0]} {command[-1]}")
def test_no_output_holds_a_secret(command, dialect, tmp_path, monkeypatch):
    if "--html" in command:
        pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    Path("site.cfg").write_text(CONFIG)
    Path("plain.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    Path("jobs.csv").write_text("id,submit,procs,runtime,user\n1,0,2,600,eve\n2,0,2,600,eve\n")
    Path("log.csv").write_text("id,submit,procs,runtime,recorded_start\n1,0,2,600,0\n2,0,2,600,9000\n")
    Path("check.toml").write_text(
        'moabsim_scenario = 2\npolicy_file = "site.cfg"\nnodes = "2x4"\njobs = [{ id = "a" }]\n'
        '[[expect]]\nstart = { a = "9h" }\nno_lint = ["stray-word"]\n'
    )
    result = run(*command, "--dialect", dialect)
    assert result.exit_code in (0, 1), result.output
    written = "".join(file.read_text() for file in Path("out").iterdir())
    assert written or not any(argument.startswith("out") for argument in command)
    assert re.findall(r"(?i).{0,60}zq(?:\d\d|lower)", result.output + written) == []
