"""What setting an environment variable can do to the programs that see it."""

import re

# Few commands set a variable, so these are left for `re` to compile when they are first used.
_HARMLESS = (
    r"CI|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|COLORTERM|TERM|COLUMNS|LINES|LANG|LANGUAGE|LC_\w+"
    r"|TZ|DEBUG|VERBOSE|QUIET|LOG_?LEVEL|RUST_(LOG|BACKTRACE)|CARGO_TERM_COLOR|NODE_NO_WARNINGS"
    r"|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|IOENCODING|UTF8|FAULTHANDLER)|DEBIAN_FRONTEND"
    r"|GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS|(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE))|CGO_ENABLED"
    r"|GOOS|GOARCH|(OMP|MKL|OPENBLAS)_NUM_THREADS|CUDA_VISIBLE_DEVICES|SAYSO_RUN|TIMEFORMAT"
    r"|PORT|HEADLESS|PYTHONDEVMODE|RUST_TEST_THREADS|GOMAXPROCS|CARGO_INCREMENTAL"
    r"|PIP_(DISABLE_PIP_VERSION_CHECK|NO_INPUT|QUIET)|DO_NOT_TRACK|\w+_TELEMETRY_(DISABLED|OPTOUT)"
    r"|TF_(LOG|IN_AUTOMATION)|DOCKER_BUILDKIT|GH_(NO_UPDATE_NOTIFIER|PROMPT_DISABLED)|GREP_COLORS?"
)
_LOCAL_STAGE = r"(NODE|RAILS|RACK|MIX|APP|FLASK)_ENV=(test|testing|development|dev)"
_COMMAND = (
    r"(\w+_)?(PAGER|EDITOR|ASKPASS|BROWSER)|MANPAGER|VISUAL|PROMPT_COMMAND|RSYNC_RSH"
    r"|GIT_(SSH|SSH_COMMAND|EXTERNAL_DIFF|PROXY_COMMAND)|LESSOPEN|LESSCLOSE"
)
_LOADS = (
    r"PATH|CDPATH|IFS|ENV|HOME|SHELL|ZDOTDIR|PS[0-4]|GLOBIGNORE|EXECIGNORE|SHELLOPTS|BASH\w*"
    r"|POSIXLY_CORRECT|(LD|DYLD|GIT|XDG|GCONV|RIPGREP|GREP|TAR|BAT|SSH|OPENSSL|GLIBC)_\w+|LESS\w*"
    r"|PYTHON(STARTUP|HOME|INSPECT|BREAKPOINT|USERBASE|WARNINGS)|PYTEST_(ADDOPTS|PLUGINS)"
    r"|NODE_(OPTIONS|PATH)|PERL5?(LIB|OPT|DB)|RUBY(LIB|OPT)|BUNDLE_\w+|GEM_\w+|CLASSPATH"
    r"|_?JAVA_\w+|JDK_JAVA_OPTIONS|(MAVEN|GRADLE)_\w+|MAKE(FLAGS|FILES)|CC|CXX|GO(FLAGS|ROOT)"
    r"|RUSTC\w*|RUSTFLAGS|RUSTUP_\w+|CARGO_(HOME|BUILD_\w+|TARGET_\w+_(RUNNER|LINKER))"
    r"|(?i:npm_config_\w+)|YARN_\w+|PIP_\w+|AWK(LIB)?PATH|MAN(OPT|PATH)|MAGIC|LOCPATH|TAPE"
    r"|GZIP|BZIP2?|XZ_\w+|(UN)?ZIP(OPT)?|TF_CLI_\w+|PSQLRC|CURL_HOME|WGETRC|KUBECONFIG"
    r"|DOTNET_(STARTUP_HOOKS|ADDITIONAL_DEPS|ROOT)|CORECLR_\w+|PHPRC|PHP_INI_\w+|LUA_(INIT|C?PATH)\w*"
    r"|R_(PROFILE|ENVIRON|LIBS)\w*|GOTOOLCHAIN|BUN_OPTIONS|UV_PYTHON|\w*_?(PRELOAD|PLUGINS?(_PATH)?)"
    r"|DOCKER_CONFIG|AWS_CONFIG_FILE|CLOUDSDK_PYTHON\w*|XML_CATALOG_FILES|FPATH"
)
_INERT_COMMANDS = ("", "cat", "true", ":", "less")
_SECRET = (
    r"SECRET|TOKEN(?!S$|IZER)|PASS(W|PHRASE)|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|SAYSO_RUN"
    r"|DATABASE_URL|WEBHOOK_URL|CONNECTION_STRING"
    r"|(?<!PUBLIC)(?<!CACHE)(?<!SORT)_(KEY|SK|PASS|PWD|PAT|AUTH|COOKIE)$|(^|_)JWT$"
)


def is_harmless(name: str, value: str) -> bool:
    """It changes only how things look, so a rule for the bare command covers it."""
    if value in _INERT_COMMANDS and name.endswith(("PAGER", "EDITOR")):
        return True
    if name == "PYTHONWARNINGS":  # a category with a dot in it is imported
        return re.fullmatch(r"[\w:, ]*", value) is not None
    if name == "NODE_OPTIONS":
        return re.fullmatch(r"--max[-_]old[-_]space[-_]size=\d+", value) is not None
    return bool(re.fullmatch(_HARMLESS, name) or re.fullmatch(_LOCAL_STAGE, f"{name}={value}"))


def holds_command(name: str) -> bool:
    return re.fullmatch(_COMMAND, name) is not None


def loads_code(name: str, value: str) -> bool:
    """It changes which code runs, or how the shell reads later commands."""
    return bool(re.fullmatch(_LOADS, name) or holds_command(name)) and not is_harmless(name, value)


def holds_secret(name: str) -> bool:
    return re.search(_SECRET, name) is not None
