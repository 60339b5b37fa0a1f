"""Creating, updating and deleting one resource of a stack."""

from __future__ import annotations

import copy
import logging
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace

from kubewright.sandbox.cloudformation import schemas, stack_policy
from kubewright.sandbox.cloudformation.intrinsics import Scope
from kubewright.sandbox.cloudformation.resource import (
    TYPES,
    Resource,
    ResourceFailed,
    ResourceType,
    is_missing,
)
from kubewright.sandbox.cloudformation.stack import STACK_TYPE, Member, Stack
from kubewright.sandbox.core import AwsError, times

log = logging.getLogger(__name__)
# How long CloudFormation keeps trying to delete something that is in use: an estimate, and its floor in real
# seconds.
_BLOCKED_SECONDS, _BLOCKED_FLOOR = 900, 0.3
_REPLACING = "Requested update requires the creation of a new physical resource; hence creating one."


def reason_for(error: Exception) -> str:
    if isinstance(error, ResourceFailed):
        return str(error)
    if not isinstance(error, AwsError):
        log.error("A resource's handler failed", exc_info=error)
        return f"Internal Failure. The sandbox failed: {error!r}"
    kinds = {
        "AccessDenied": ("Denied", "Unauthorized"),
        "AlreadyExists": ("Exists", "Duplicate"),
        "ServiceLimitExceeded": ("Limit",),
    }
    code = next(
        (kind for kind, words in kinds.items() if any(w in error.code for w in words)),
        "GeneralServiceException",
    )
    return (
        f'Resource handler returned message: "{error.message} (Service: {error.service.capitalize()}, '
        "Status Code: "
        f'{error.status or 400}, Error Code: {error.code})" (RequestToken: {uuid.uuid4()}, '
        f"HandlerErrorCode: {code})"
    )


def _kind(r: Resource) -> ResourceType:
    return TYPES[schemas.canonical(r.type)]


def _strike(r: Resource, on: str) -> None:
    if reason := r.ctx.host.faults.failure(type=r.type, name=r.logical_id, stack=r.stack_name, on=on):
        raise ResourceFailed(reason)


@dataclass
class Pass:
    """One pass over a stack's resources, towards the definition in `scope`.

    Each method says whether it succeeded.
    """

    stack: Stack
    scope: Scope
    policy: str | None = None
    failed: bool = False

    def _blank(self, name: str) -> Resource:
        entry, stack = self.scope.definition.template["Resources"][name], self.stack
        return Resource(
            self.scope.ctx, stack.name, stack.id, name, entry["Type"], {}, self.scope.definition.tags, entry
        )

    def _fill(self, r: Resource) -> Resource:
        kind, written = _kind(r), self.scope.fields(r.definition.get("Properties", {}))
        r.properties = schemas.validated(r.logical_id, r.type, written)
        for name in r.properties:
            if name in kind.unmodelled or (kind.modelled and name not in kind.modelled.split()):
                raise ResourceFailed(f"The sandbox does not model {name} of {r.type}.")
        return r

    def _fail(self, member: Member, status: str, error: Exception) -> bool:
        self.failed = True
        self.stack.mark(member, status, reason_for(error))
        return False

    def converge(self, name: str, needs: set[str]) -> bool:
        member = self.stack.members.get(name)
        if member and member.exists and member.status != "CREATE_FAILED":
            return self._update(member, needs)
        with self.stack.ctx.locked():
            self.stack.leavers += [member] if member else []
            member = self.stack.members[name] = Member(self._blank(name), needs)
        self.stack.mark(member, "CREATE_IN_PROGRESS")
        try:
            self._create(self._fill(member.resource), member, "CREATE_IN_PROGRESS")
            if self.failed or self.stack.interruption:
                raise ResourceFailed("Resource creation cancelled")
        except Exception as error:
            return self._fail(member, "CREATE_FAILED", error)
        self.stack.mark(member, "CREATE_COMPLETE")
        return True

    def _create(self, r: Resource, member: Member, status: str) -> None:
        _strike(r, "create")
        _kind(r).create(r)
        self.stack.mark(member, status, "Resource creation Initiated")
        r.ctx.clock.sleep(_kind(r).takes.create)

    def _update(self, member: Member, needs: set[str]) -> bool:
        old = member.resource
        try:
            r = self._fill(self._blank(old.logical_id))
            if not _differs(r, old) and member.status != "UPDATE_FAILED":
                old.definition, old.stack_tags, member.needs = r.definition, r.stack_tags, needs
                return True
            replaces = _needs_replacing(r, old)
            stack_policy.enforce(self.policy, "Replace" if replaces else "Modify", r)
            self.stack.mark(member, "UPDATE_IN_PROGRESS", _REPLACING if replaces else None)
            _strike(r, "update")
            member = self._replace(member, r) if replaces else self._modify(member, r)
        except Exception as error:
            return self._fail(member, "UPDATE_FAILED", error)
        member.needs = needs
        self.stack.mark(member, "UPDATE_COMPLETE")
        return True

    def _modify(self, member: Member, r: Resource) -> Member:
        old = member.resource
        r.physical_id, r.attributes, r.notes = (
            old.physical_id,
            copy.copy(old.attributes),
            copy.copy(old.notes),
        )
        # Even a failed update may have done a part, which the rollback must undo.
        member.resource = r
        _kind(r).update(r, old)
        r.ctx.clock.sleep(min(_kind(r).takes.create, times.OTHER.create))
        if r.physical_id != old.physical_id:
            self.stack.leavers.append(Member(old, member.needs))
        return member

    def _replace(self, member: Member, r: Resource) -> Member:
        old, name = member.resource, _kind(r).name_property
        if name and r.properties.get(name) and r.properties[name] == old.properties.get(name):
            raise ResourceFailed(
                "CloudFormation cannot update a stack when a custom-named resource requires replacing. "
                f"Rename {r.properties[name]} and update the stack again."
            )
        successor = Member(r, member.needs)
        if schemas.schema(r.type).get("replacementStrategy") == "delete_then_create":
            _remove(replace(old, ctx=r.ctx))
            old.notes["deleted"] = True
        try:
            self._create(r, successor, "UPDATE_IN_PROGRESS")
        except Exception:
            self.stack.leavers.append(successor)
            raise
        with self.stack.ctx.locked():
            self.stack.leavers.append(member)
            self.stack.members[r.logical_id] = successor
        return successor

    def restore(self, before: Member, skip: bool) -> bool:
        """Take one resource back to the checkpoint."""
        stack, name = self.stack, before.resource.logical_id
        member = stack.members[name]
        touched = member.status == "UPDATE_FAILED"
        try:
            r = self._fill(self._blank(name))
            replaced = (
                member.resource.physical_id != before.resource.physical_id
                or "deleted" in before.resource.notes
            )
            if not (touched or replaced or _differs(r, member.resource)):
                member.resource.definition = r.definition
                return True
            if not skip:
                stack.mark(member, "UPDATE_IN_PROGRESS")
                _strike(r, "rollback")
            if replaced:
                member = self._reinstate(member, before, r)
            elif not skip and _differs(r, member.resource):
                # What refused the update may well refuse its reverse, with nothing to reverse.
                excused = touched and schemas.canonical(r.type) != schemas.CUSTOM
                with suppress(*((AwsError, ResourceFailed) if excused else ())):
                    self._modify(member, r)
        except Exception as error:
            return self._fail(member, "UPDATE_FAILED", error)
        member.resource.properties, member.needs = r.properties, before.needs
        stack.mark(member, "UPDATE_COMPLETE", "Resource skipped during UpdateRollback" if skip else None)
        return True

    def _reinstate(self, member: Member, before: Member, r: Resource) -> Member:
        stack = self.stack
        if before.resource.notes.pop("deleted", False):
            _remove(member.resource)
            _kind(r).create(r)
            before.resource = r
        else:
            stack.leavers.append(member)
        with stack.ctx.locked():
            stack.leavers[:] = [m for m in stack.leavers if m.resource is not before.resource]
            stack.members[r.logical_id] = before
        return before

    def delete(self, member: Member, keep: bool) -> bool:
        r = replace(member.resource, ctx=self.scope.ctx)
        if member.status in ("DELETE_COMPLETE", "DELETE_SKIPPED") or "deleted" in r.notes:
            return True
        if member.exists and not keep:
            self.stack.mark(member, "DELETE_IN_PROGRESS")
            try:
                r.ctx.clock.sleep(_kind(r).takes.delete)
                _strike(r, "delete")
                _remove(r)
            except Exception as error:
                return self._fail(member, "DELETE_FAILED", error)
        self.stack.mark(member, "DELETE_SKIPPED" if keep and member.exists else "DELETE_COMPLETE")
        return True


def _differs(r: Resource, old: Resource) -> bool:
    retagged = r.stack_tags != old.stack_tags and schemas.takes_tags(r.type)
    return r.properties != old.properties or retagged or r.type == STACK_TYPE


def _needs_replacing(r: Resource, old: Resource) -> bool:
    def differing(kind: str) -> bool:
        return bool(schemas.differing(r.type, kind, old.properties, r.properties))

    conditionally = differing("conditionalCreateOnlyProperties") and _kind(r).replaces(
        old.properties, r.properties
    )
    return differing("createOnlyProperties") or conditionally


def _remove(r: Resource) -> None:
    blockers: list[AwsError] = []

    def attempt() -> bool:
        try:
            _kind(r).delete(r)
        except AwsError as error:
            if error.code == "DependencyViolation":
                blockers.append(error)
                return False
            if not is_missing(error):
                raise
        return True

    if not r.ctx.clock.wait_until(attempt, _BLOCKED_SECONDS, _BLOCKED_FLOOR):
        raise blockers[-1]
