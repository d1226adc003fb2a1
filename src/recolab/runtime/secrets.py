"""Keeping the credentials in a file's address out of messages, runs and models."""

import re

USER = re.compile(r"(?<=\w://)[^\s/?]*:[^\s/?]*@")
TOKEN = re.compile(
    r"([?&][\w.-]*(?:token|auth|sig|key|secret|credential|pass)[\w.-]*=)[^&\s'\"]+", re.IGNORECASE
)


def without_secrets(text: str) -> str:
    """
    >>> without_secrets("https://ada:pw@host/a.root?download=1&authz=abc")
    'https://host/a.root?download=1&authz=hidden'
    """
    return TOKEN.sub(r"\1hidden", USER.sub("", text)) if "://" in text else text
