"""The names of files that hold secrets, in lower case and without their folders."""

import re

_ENV_NAME = r"\.env(?:[.\-_~].*)?|.+\.env"
ENV_FILE = re.compile(_ENV_NAME, re.DOTALL)
SECRET_FILE = re.compile(
    rf"{_ENV_NAME}|\.(?:envrc|netrc|pgpass|pypirc|npmrc|git-credentials|htpasswd|vault-token"
    r"|my\.cnf|dev\.vars|secrets?)|id_(?:rsa|dsa|ecdsa|ed25519).*|kubeconfig"
    r"|\.?(?:credentials|secrets?|oauth_creds)\.(?:json|ya?ml|toml|ini|xml|txt|properties)"
    r"|(?:service[-_]?account|client_secret).*\.json"
    r"|.*\.(?:pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate(?:\.backup)?)",
    re.DOTALL,
)
