"""The settings that are not simulated. Those of the daemons, and those that do nothing, need no mention."""

import re


def _pattern(any_value: str, one_value: str) -> re.Pattern[str]:
    keys = "|".join(any_value.split())
    return re.compile("|".join([f"(?:{keys})=.*", *one_value.split()]), re.IGNORECASE | re.DOTALL)


CLUSTER = _pattern(
    r"""
    AccountingStorage(?:Backup\w+|ExternalHost|Host|Loc|Parameters|Pass|Port|TRES|Type|User)
    AccountingStore\w+
    AcctGather\w+ AllowSpecResourcesUsage Auth\w+ Backup(?:Addr|Controller) BatchStartTimeout Bcast\w+
    CacheGroups Certgen\w+ Certmgr\w+ CheckpointType CliFilter\w+ CommunicationParameters CompleteWait
    Control(?:Addr|Machine) CoreSpecPlugin CpuFreq\w+ CredType CryptoType DataParserParameters DebugFlags
    DefaultStorage\w+ DisableRootJobs EioTimeout Epilog\w* ExtSensors\w+ FastSchedule FirstJobId GetEnvTimeout
    GpuFreqDef GresTypes GroupUpdate\w+ HashPlugin HealthCheck\w+ InactiveLimit InteractiveStepOptions
    JobAcctGather\w+ JobCheckpointDir JobComp\w+ JobContainerType JobCredential\w+ JobFileAppend JobRequeue
    KeepAliveTime KillOnBadExit KillWait Launch(?:Parameters|Type) LogTimeFormat Mail(?:Domain|Prog)
    MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobCount MaxJobId MaxNodeCount MaxStepCount MaxTasksPerNode
    MemLimitEnforce MessageTimeout Metrics\w+ MinJobAge Mpi(?:Default|Params) MsgAggregationParams
    NamespaceType PluginDir
    PlugStackConfig PrEp\w+ PrivateData ProctrackType Prolog\w* Propagate\w+ RebootProgram ReconfigFlags
    RequeueExit\w* Resume\w+ Resv(?:Epilog|Prolog) ReturnToService RoutePlugin SallocDefaultCommand
    SbcastParameters SchedulerPort SchedulerTimeSlice ScronParameters Slurmctld\w+ Slurmd\w+ SlurmSched\w+
    SlurmUser Srun\w+ StateSaveLocation Suspend(?:Exc\w+|Program|Rate|Timeout) SwitchParameters SwitchType
    Task(?:Epilog|Plugin|PluginParam|Prolog) TCPTimeout TLS\w+ TmpFS TrackWCKey TreeWidth UnkillableStep\w+
    UsePAM VSizeFactor WaitTime X11Parameters DependencyParameters HttpParserType UrlParserType
    Priority(?:CalcPeriod|DecayHalfLife|UsageResetPeriod)
    """,
    r"""
    PreemptExemptTime=(?:[0:]+|-1) TopologyPlugin=topology/(?:none|default|flat)
    SuspendTime=(?:-1|none|infinite) MCSPlugin=mcs/none
    """,
)
NODE = _pattern("NodeAddr NodeHostname BcastAddr Port Reason Comment CpuBind TmpDisk", "")
PARTITION = _pattern(
    "Hidden PowerDownOnIdle SuspendTime DisableRootJobs CpuBind Alternate (?:Resume|Suspend)Timeout",
    r"""
    Allow(?:Groups|AllocNodes)=all AllocNodes=all GraceTime=0 (?:LLN|ReqResv|RootOnly)=no
    MaxCPUsPer(?:Node|Socket)=unlimited ExclusiveTopo=no
    """,
)
TABLE = _pattern(
    "ID Cluster Lineage LFT RGT ParentID Comment Description",
    r"GraceTime=[0:]+",
)
# The other settings of slurm.conf, up to Slurm 24.11.
_KNOWN = """
    AllocNodes AllowAllocNodes AllowGroups BurstBufferType ExclusiveTopo FederationParameters FrontendName
    GraceTime JobSubmitPlugins LLN MaxCPUsPerNode MaxCPUsPerSocket MCSParameters MCSPlugin NodeFeaturesPlugins
    PreemptExemptTime PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin ReqResv
    RestrictedCoresPerGPU ResvOverRun RootOnly SelectTypeParameters SuspendTime TopologyParam TopologyPlugin
"""
KNOWN = frozenset(_KNOWN.lower().split())
# These say how often, and for how long, the schedulers run. Here they act at once.
SCHEDULER = _pattern(
    r"""
    batch_sched_delay bf_(?:continue|interval|max_time|resolution|yield_\w+) build_queue_timeout
    default_queue_depth defer(?:_batch)? max_(?:rpc_cnt|sched_time|script_size|submit_line_size)
    nohold_on_prolog_fail sched_(?:interval|min_interval)
    """,
    "",
)
