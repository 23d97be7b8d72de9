"""The inner parts that the course and its starter project are built on.

They reach the library's insides only through this module. Both carry their own copy of the
library, so these names may change in any release. Importing this does not load the OpenAI SDK.
"""

from toolcalling.history import (
    ITEMS,
    Correction,
    PendingCall,
    Usage,
    is_question,
    names_of_calls,
    plain,
)
from toolcalling.live.bridges import CAP, Bridge, functions_to_tools, is_legacy
from toolcalling.live.clients import PROXY_ADVICE, clients_over, timeout_of, trusted_certificates
from toolcalling.live.settings import (
    DEFAULT_TIMEOUT,
    MODEL_NAMES,
    OFFLINE_URL,
    Layer,
    ModelSettings,
    choose,
    from_dotenv,
    from_shell,
    from_shell_and_dotenv,
    host_of,
    load_model_settings,
    model_fields,
    read_dotenv,
)
from toolcalling.live.transport import LiveTransport
from toolcalling.replay import (
    MODEL_ENDPOINTS,
    REASONING_OPTIONS,
    Exchange,
    RecordingFile,
    ReplayPolicy,
    ReplayTransport,
    Request,
    Response,
    Source,
    difference,
    differing_fields,
    likeness,
    nearest_first,
)
from toolcalling.tools.schemas import check_once
from toolcalling.tools.tool import LEGAL_NAME
from toolcalling.tracing import announce_when_read, reply_listeners
from toolcalling.wire.bodies import body_of, parsed
from toolcalling.wire.chat import Api, as_json, call_entries, first_choice, text_of
from toolcalling.wire.guard import TIMEOUT_LABEL
from toolcalling.wire.workarounds import is_too_long

__all__ = [
    "CAP", "DEFAULT_TIMEOUT", "ITEMS", "LEGAL_NAME", "MODEL_ENDPOINTS", "MODEL_NAMES",
    "OFFLINE_URL", "PROXY_ADVICE", "REASONING_OPTIONS", "TIMEOUT_LABEL", "Api", "Bridge",
    "Correction", "Exchange", "Layer", "LiveTransport", "ModelSettings", "PendingCall",
    "RecordingFile", "ReplayPolicy", "ReplayTransport", "Request", "Response", "Source", "Usage",
    "announce_when_read", "as_json", "body_of", "call_entries", "check_once", "choose",
    "clients_over", "difference", "differing_fields", "first_choice", "from_dotenv", "from_shell",
    "from_shell_and_dotenv", "functions_to_tools", "host_of", "is_legacy", "is_question",
    "is_too_long", "likeness", "load_model_settings", "model_fields", "names_of_calls",
    "nearest_first", "parsed", "plain", "read_dotenv", "reply_listeners", "text_of", "timeout_of",
    "trusted_certificates",
]  # fmt: skip
