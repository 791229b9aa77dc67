"""Reads a cloud assembly without starting Node."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

STACKS = (
    "seatrial-home",
    "seatrial-us-west-2",
    "seatrial-us-east-1",
    "locked-home",
    "locked-eu-west-1",
    "locked-eu-central-1",
    "lone-home",
    "lone-us-west-2",
)
ACCOUNT = "111122223333"
_PSEUDO = {"AWS::AccountId": ACCOUNT, "AWS::Partition": "aws", "AWS::URLSuffix": "amazonaws.com"}


def listed(value):
    return value if isinstance(value, list) else [value]


def resolved(node):
    """With joins made and references named, so that an ARN reads as one string."""
    match node:
        case {"Fn::Join": [separator, parts]}:
            return separator.join(resolved(parts))
        case {"Ref": name}:
            return _PSEUDO.get(name, f"<{name}>")
        case {"Fn::GetAtt": [name, _]}:
            return f"<{name}>"
        case dict():
            return {key: resolved(value) for key, value in node.items()}
        case list():
            return [resolved(value) for value in node]
    return node


@dataclass(frozen=True)
class Template:
    path: Path

    @property
    def raw(self):
        return json.loads(self.path.read_text())

    @cached_property
    def _resources(self):
        return resolved(self.raw["Resources"])

    def resources(self, kind="*"):
        return {id: each for id, each in self._resources.items() if fnmatchcase(each["Type"], kind)}

    def properties(self, kind):
        return [resource["Properties"] for resource in self.resources(kind).values()]

    def only(self, kind, **wanted):
        [found] = [each for each in self.properties(kind) if wanted.items() <= each.items()]
        return found

    def definition(self, machine):
        found = self.only("AWS::StepFunctions::StateMachine", StateMachineName=machine)
        return json.loads(found["DefinitionString"])

    def policies(self):
        return [*self.properties("AWS::IAM::Policy"), *self.properties("AWS::IAM::ManagedPolicy")]

    def statements(self, name):
        """Those of a role, or of a function's role, by its physical name."""
        resources = self.resources()
        [(id, holder)] = [
            (id, each["Properties"])
            for id, each in resources.items()
            if name in (each["Properties"].get("RoleName"), each["Properties"].get("FunctionName"))
            and each["Type"] != "AWS::Lambda::Permission"
        ]
        role = holder.get("Role", f"<{id}>")
        return [
            statement
            for policy in self.policies_of(role[1:-1])
            for statement in policy["Properties"]["PolicyDocument"]["Statement"]
        ]

    def policies_of(self, role_id):
        resources = self.resources()
        attached = resources[role_id]["Properties"].get("ManagedPolicyArns", [])
        return [
            each
            for id, each in resources.items()
            if f"<{id}>" in attached or f"<{role_id}>" in each["Properties"].get("Roles", [])
        ]

    def granted(self, name, action):
        """The resources on which a role, or a function's role, has an action."""
        return {
            resource
            for statement in self.statements(name)
            if action in listed(statement["Action"])
            for resource in listed(statement["Resource"])
        }


@dataclass(frozen=True)
class Assembly:
    folder: Path

    def __getitem__(self, stack):
        return Template(self.folder / f"{stack}.template.json")

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def bundle(self, stack):
        assets = self.read(f"{stack}.assets.json")["files"].values()
        [path] = [each["source"]["path"] for each in assets if each["source"]["packaging"] == "zip"]
        return self.folder / path
