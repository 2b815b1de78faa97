"""Made-up credentials. They are put together here, so that none stands in the repository."""

import random
from string import ascii_letters, ascii_uppercase, digits

_chance = random.Random(18)


def noise(length, alphabet=ascii_letters + digits):
    return "".join(_chance.choices(alphabet, k=length))


def github_key():
    return "gh" + "p_" + noise(36)


def made_up_keys():
    """By the rule that finds each."""
    edge = "-----{} RSA PRIVATE " + "KEY-----"
    return {
        "github-pat": github_key(),
        "anthropic-api-key": "sk-" + f"ant-api03-{noise(93)}AA",
        "openai-api-key": "sk-" + f"proj-{noise(74)}T3Blbk" + f"FJ{noise(74)}",
        "stripe-access-token": "sk_" + "live_" + noise(24),
        "slack-bot-token": "xo" + f"xb-{noise(12, digits)}-{noise(12, digits)}-{noise(24)}",
        "huggingface-access-token": "h" + "f_" + noise(34, ascii_letters),
        "npm-token": "np" + "m_" + noise(36),
        "aws-access-key-id": "AK" + "IA" + noise(16, ascii_uppercase + "234567"),
        "restante-token": "ms" + "g_" + noise(40),
        "private-key": "\n".join([edge.format("BEGIN"), noise(64), noise(64), edge.format("END")]),
    }
