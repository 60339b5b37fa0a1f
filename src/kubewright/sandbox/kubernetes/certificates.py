"""Throwaway certificates for servers on loopback."""

from __future__ import annotations

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_PEM = serialization.Encoding.PEM
# digitalSignature, keyCertSign and cRLSign.
_SIGNING = x509.KeyUsage(True, False, False, False, False, True, True, False, False)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Authority:
    def __init__(self, name: str) -> None:
        self._name, self._key = _name(name), ec.generate_private_key(ec.SECP256R1())
        builder = self._builder(self._name, self._key).add_extension(_SIGNING, critical=True)
        self.pem = self._signed(builder.add_extension(x509.BasicConstraints(True, None), critical=True))

    def _builder(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now, serial = datetime.now(UTC), x509.random_serial_number()
        return (
            x509.CertificateBuilder(
                self._name,
                subject,
                key.public_key(),
                serial,
                now - timedelta(days=1),
                now + timedelta(days=365),
            )
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False
            )
        )

    def _signed(self, builder: x509.CertificateBuilder) -> bytes:
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def issue_for_loopback(self) -> tuple[bytes, bytes]:
        """A server's key and certificate."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
        builder = self._builder(_name("localhost"), key)
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        builder = builder.add_extension(
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False
        )
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return key.private_bytes(_PEM, form, serialization.NoEncryption()), self._signed(builder)
