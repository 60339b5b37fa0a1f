"""The key pair of the nodes' admin user. No file is ever overwritten."""

from __future__ import annotations

import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kubewright.errors import KubewrightError
from kubewright.kops.model import KopsCluster


def private_path(config: KopsCluster) -> Path:
    """A relative path starts at the cluster's file."""
    stated = os.path.expanduser(config.ssh.key_file or f"~/.ssh/{config.metadata.name}_key")
    return Path(config.file or "").parent / stated.removesuffix(".pub")


def public_file(private: Path, comment: str) -> Path:
    """Makes whichever half is needed. A public key alone is enough."""
    public = Path(f"{private}.pub")
    try:
        if not public.exists():
            if not private.exists():
                key = Ed25519PrivateKey.generate()
                _write_new(
                    private,
                    key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption()),
                    0o600,
                )
            _write_new(public, _public_half(private) + f" {comment}\n".encode(), 0o644)
    except OSError as error:
        raise KubewrightError(f"Cannot use {error.filename}: {error.strerror}. Change ssh.keyFile.") from None
    return public


def _public_half(private: Path) -> bytes:
    content = private.read_bytes()
    load = forms.load_ssh_private_key if b"OPENSSH" in content else forms.load_pem_private_key
    try:
        return (
            load(content, None).public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
        )
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise KubewrightError(
            f"{private} has a passphrase or is no key. "
            f"Write its public half: ssh-keygen -y -f {private} > {private}.pub"
        ) from None


def _write_new(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)
