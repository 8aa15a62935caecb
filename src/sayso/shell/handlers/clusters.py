"""Which Kubernetes cluster or Docker daemon a client talks to, and what it shows from there."""

import re

from sayso.base.addresses import REGISTRIES, UNTOLD, host_of, is_loopback, split
from sayso.base.terms import Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import NUMBER, is_known
from sayso.shell.parts import Destination

_LOCAL_CLUSTER = re.compile(
    r"(kind|k3d)-[\w.-]+|minikube|microk8s|orbstack|colima(-\w+)?|crc-\w+"
    r"|docker-(for-)?desktop|rancher-desktop"
)
_OWN_NETWORK = re.compile(
    r"(192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+|(kubernetes|host)\.docker\.internal|k8s\.orb\.local"
)
_LOCAL_DAEMON = re.compile(
    r"(unix|npipe)://.*|default|desktop-\w+|colima(-\w+)?|orbstack|rootless|rancher-desktop"
    r"|podman-machine-[\w-]+"
)
_WITHOUT_CLUSTER = {
    *("config", "kustomize", "completion", "template", "lint", "repo", "search", "show"),
    *("dependency", "dep", "package", "create-chart", "env", "pull", "push"),
}
_SECRETS = re.compile(r"(?i)(^|[,/])(secrets?|oauthaccesstokens?)($|[,/.?])")
_NAMES = re.compile(r"name|jsonpath=\{\.items\[[\d*]\]\.metadata\.name\}")
_TELLS_NO_VARIABLES = re.compile(r"(?i)(?!.*(env|cmd|args|config *\}|spec *\}|\. *\}))(?=.*\{\{).*")


def switch_context(call: Call) -> None:
    """What the machine says of the current context no longer holds for the rest of the command."""
    call.file_view.changed(_contexts(call))


def _contexts(call: Call) -> str:
    return f"{call.file_view.surroundings.user_home()}/.kube/config"


def kubernetes(call: Call, args: Arguments) -> None:
    if "".join(args.all_operands[:1]) in _WITHOUT_CLUSTER:
        return
    sends = call.risk is not Risk.READ
    if args.operands[:1] == ["get"]:
        _get(call, args)
    if servers := args.given("-s --server --kube-apiserver"):
        call.reaches_url(servers[-1], sends=True)  # the credentials go along
        return
    word = (args.given("--context --kube-context") or [call.variable("HELM_KUBECONTEXT") or ""])[-1]
    file = (args.given("--kubeconfig") or [call.variable("KUBECONFIG") or ""])[-1]
    switched = _contexts(call) in call.file_view.written and not word
    if switched or args.has("--cluster") or not is_known(word + file):
        call.reaches(Destination(UNTOLD, sends))
        return
    found = call.setting("kubernetes", file and call.path(file), word)
    context, server = [*(found or [word]), ""][:2]
    host = split(server)[0]
    # A loopback address alone may be a tunnel, and a name alone may be given to any cluster.
    near = not server or is_loopback(server) or bool(_OWN_NETWORK.fullmatch(host))
    local = near and bool(_LOCAL_CLUSTER.fullmatch(context)) and call.context.remote != "host"
    name = f"kubernetes:{context or 'current'}"
    call.reaches(Destination(name, sends, word, usual=not (word or file or local), local=local))


def _get(call: Call, args: Arguments) -> None:
    shapes = args.given("-o --output")
    hidden = args.has("-f --filename -k --kustomize")
    if hidden or any(map(_SECRETS.search, args.operands[1:] + args.given("--raw"))):
        if args.has("--raw --template") or not {"name", "wide"}.issuperset(shapes):
            call.prints_secret(f"it {'may print' if hidden else 'prints'} a cluster's secrets")
    elif len(shapes) == 1 and _NAMES.fullmatch(shapes[0]) and len(args.operands) == 2:
        call.output = NUMBER  # a pod's name is no option, path or code either


def docker(call: Call, args: Arguments) -> None:
    _daemon(call, args)
    words = [*args.key.split()[1:], *args.operands]
    if words[:1] in (["image"], ["manifest"]):
        words = words[1:]
    if words[:1] in (["pull"], ["push"], ["login"]):
        for image in words[1:][-1:]:
            _registry(call, image if words[0] != "login" else f"{image}/", words[0] != "pull")
    elif args.has("--push"):
        for image in args.given("-t --tag"):
            _registry(call, image, sends=True)
    elif "inspect" in words[:2] and args.operands[:1] != ["image"]:
        _inspect(call, args, words)
    elif (
        args.has("-q --quiet") and call.risk is Risk.READ and {"ps", "ls", "images"} & {*words[:2]}
    ):
        call.output = NUMBER if "volume" not in words else call.output


def _daemon(call: Call, args: Arguments) -> None:
    before = " ".join(args.words[: args.positions[0]] if args.positions else [])
    named = re.findall(r"(?:^| )(?:-H|--host|-c|--context|--url|--connection)[ =]?(\S+)", before)
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST"):
        named += filter(None, [call.variable(name)])
    usual = not named
    if usual and _contexts(call) in call.file_view.written:
        named = [UNTOLD]
    elif usual:
        named = call.setting("docker")
    for word in named:
        if not _LOCAL_DAEMON.fullmatch(word):
            place = host_of(word) if ":" in word else word
            name = f"docker:{place}" if is_known(word) and place != UNTOLD else UNTOLD
            call.reaches(Destination(name, call.risk is not Risk.READ, word, usual))


def _registry(call: Call, image: str, sends: bool) -> None:
    first, slash, _ = image.rpartition("://")[2].partition("/")
    if slash and (re.search(r"[.:\0]", first) or first == "localhost"):
        call.reaches_url(first, sends)
    else:
        call.reaches(Destination(REGISTRIES["docker"][0], sends, usual=True))


def _inspect(call: Call, args: Arguments, words: list[str]) -> None:
    shapes = [word for word in args.words if "{{" in word]
    narrow = bool(shapes) and all(map(_TELLS_NO_VARIABLES.fullmatch, shapes))
    if words[0] in ("inspect", "container", "service") and not narrow:
        call.prints_secret("it prints a container's variables, which may be secrets")


def is_elsewhere(call: Call) -> bool:
    """Whether the containers that it uses are on another machine."""
    return not all(each.on_this_machine for each in call.destinations)


def daemon_is_elsewhere(call: Call) -> bool:
    return any(each.name.startswith("docker:") or each.name == UNTOLD for each in call.destinations)
