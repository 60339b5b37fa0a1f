"""An ARN that was never filled in becomes a variable, since the provider would refuse the whole module."""

from __future__ import annotations

import re

from kubewright.blueprint.values import Value
from kubewright.render.terraform.hcl import Block, Code
from kubewright.render.terraform.module import Module

_ARN = re.compile(r"arn:aws[a-z-]*:[^:]+:([a-z]{2,4}(-[a-z]+)+-\d+)?:(aws|aws-managed|\d{12})?:.+")


def lift(module: Module) -> None:
    variables: dict[str, Code] = {}

    def checked(name: str, value: Value) -> Value:
        if isinstance(value, list):
            return [checked(name.removesuffix("s"), each) for each in value]
        if not isinstance(value, str) or _ARN.fullmatch(value):
            return value
        if value not in variables:
            variables[value] = module.variable(name, f"The ARN that {value} stands for.", Code("string"))
            module.notes.append(
                f"{value} is not a valid ARN, so the module takes it from {variables[value].source}."
            )
        return variables[value]

    def within(arguments: dict[str, Value], blocks: list[Block]) -> None:
        for name in arguments:
            if re.search(r"(^|_)arns?$|^permissions_boundary$", name):
                arguments[name] = checked(name, arguments[name])
        for block in blocks:
            within(block.arguments, block.blocks)

    for resource in module.resources:
        within(resource.arguments, resource.blocks)
