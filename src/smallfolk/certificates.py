"""Whom a TLS connection trusts."""

import ssl
from functools import cache


@cache
def certificates() -> ssl.SSLContext:
    """The system's authorities, where a company puts its proxy's, and Mozilla's for a system with none."""
    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())
    return context
