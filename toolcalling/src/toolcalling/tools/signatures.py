"""From a function's signature and docstring to the arguments that a model may send it."""

import inspect
import json
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

import pydantic
from docstring_parser import DocstringStyle, ParseError, parse
from pydantic.fields import FieldInfo

from toolcalling.errors import CourseError
from toolcalling.tools.arguments import name_in_schema
from toolcalling.tools.schemas import trimmed_schema

Function = Callable[..., Any]


_INDENTED = r"(?:[ \t]+.*\n|\n)*"
_GOOGLE = rf"^(?:Args|Arguments|Parameters|Params):[ \t]*\n{_INDENTED}"
_FIELD = rf"(?:param|parameter|arg|argument|key|keyword|type) [^:\n]+:.*\n{_INDENTED}"


class TypedFunction:
    """Calls a function with what its type hints ask for: a date, an enum, a model."""

    def __init__(self, function: Function) -> None:
        layers = list(_layers(function))
        named = next((one for one in layers if _has_own_name(one)), layers[-1])
        self.__name__: str = getattr(named, "__name__", type(named).__name__)
        self.__doc__ = inspect.getdoc(named)
        if _is_callable_object(named) and not _has_own_name(named):
            self.__doc__ = type(named).__call__.__doc__ or self.__doc__
        self.function = function

        inner, signature = _open_parameters(function)
        parameters = [self._resolved(one, inner) for one in signature.parameters.values()]
        self.__signature__ = inspect.Signature(parameters)
        try:
            self._arguments: Any = pydantic.TypeAdapter(self._with_signature(dict))  # type: ignore[arg-type]
            self.schema = trimmed_schema(self._arguments.json_schema())
        except pydantic.PydanticUserError as error:
            cause = error.message.splitlines()[0]
            raise CourseError(
                f"Give {self.__name__} parameters that JSON can hold. {cause}"
            ) from None
        self.names_in_schema = {p.name: name_in_schema(p.name, _field(p)) for p in parameters}
        self._call = pydantic.validate_call(self._with_signature(function))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not args and (text := _as_json(kwargs)):
            # A strict model takes a date as a string only from JSON.
            return self.function(**self._arguments.validate_json(text))
        return self._call(*args, **kwargs)

    def parse(self, values: dict[str, Any]) -> dict[str, Any]:
        """The function's keyword arguments for these values, with every default."""
        return dict(self._arguments.validate_json(json.dumps(values)))

    def problems(self, values: dict[str, Any]) -> list[tuple[Any, str]]:
        """What only the types can tell, such as that "next Friday" is no date. Nothing runs."""
        try:
            self.parse(values)
        except pydantic.ValidationError as error:
            return [(problem["loc"], problem["msg"]) for problem in error.errors()]
        return []

    def _resolved(self, parameter: inspect.Parameter, inner: Function) -> inspect.Parameter:
        """Read one type hint at a time, so that those which we do not need cannot fail."""
        place = f"{self.__name__}({parameter})"
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise CourseError(f"A model passes arguments by name. Change {place}.")
        if parameter.annotation is parameter.empty:
            return parameter
        holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
        inner = inspect.unwrap(inner)
        if _is_callable_object(inner):
            inner = inspect.unwrap(type(inner).__call__)
        names = getattr(inner, "__globals__", {})
        try:
            hint = get_type_hints(holder, names, include_extras=True)["hint"]
        except NameError as error:
            raise CourseError(
                f"The type in {place} cannot be read: {error}. Import or define it at the top of "
                "its module, and not under TYPE_CHECKING."
            ) from None
        return parameter.replace(annotation=hint)

    def _with_signature(self, function: Function) -> Function:
        """A plain function with our signature, which is the one kind that pydantic reads."""

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs)

        parameters = self.__signature__.parameters.values()
        wrapper.__name__ = wrapper.__qualname__ = self.__name__
        wrapper.__signature__ = self.__signature__  # type: ignore[attr-defined]
        wrapper.__annotations__ = {
            one.name: one.annotation for one in parameters if one.annotation is not one.empty
        }
        return wrapper


def is_async(function: Function) -> bool:
    """False for an `async def` under a plain decorator, which shows itself only when called."""
    return any(map(inspect.iscoroutinefunction, _bodies(function)))


def is_async_generator(function: Function) -> bool:
    """A decorator may turn one into something else, so this does not look under those."""
    return any(map(inspect.isasyncgenfunction, _bodies(function)))


def bound_names(function: Function) -> set[str]:
    """The arguments that partials have filled in, under any decorators."""
    names: set[str] = set()
    for layer in _layers(function):
        if isinstance(layer, partial):
            names |= layer.keywords.keys()
            if layer.args:
                with suppress(ValueError):  # a built-in may have no signature
                    names |= _signature(layer.func).bind_partial(*layer.args).arguments.keys()
    return names


def defaults_of(function: Function) -> dict[str, Any]:
    try:
        parameters = _open_parameters(function)[1].parameters.values()
    except ValueError:  # a built-in may have no signature
        return {}
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def _field(parameter: inspect.Parameter) -> FieldInfo:
    hint: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    if parameter.default is parameter.empty:
        return FieldInfo.from_annotation(hint)
    return FieldInfo.from_annotated_attribute(hint, parameter.default)


def _layers(function: Any) -> Iterator[Any]:
    """A function, and each one that it wraps, from the outside in."""
    while function is not None:
        yield function
        if isinstance(function, TypedFunction):
            function = function.function
        elif isinstance(function, partial):
            function = function.func
        else:
            function = getattr(function, "__wrapped__", None)


def _bodies(function: Function) -> list[Any]:
    """What a call reaches first, past partials, and its `__call__` if it is an object."""
    layer = next(one for one in _layers(function) if not isinstance(one, partial | TypedFunction))
    return [layer, type(layer).__call__]


def _has_own_name(function: Function) -> bool:
    return isinstance(getattr(function, "__name__", None), str)


def _is_callable_object(function: Any) -> bool:
    return callable(function) and inspect.isfunction(type(function).__call__)


def _as_json(values: dict[str, Any]) -> str | None:
    """None if JSON would change them, as when a program passes a date of its own."""
    with suppress(TypeError, ValueError):
        text = json.dumps(values)
        if json.loads(text) == values:
            return text
    return None


def _open_parameters(function: Function) -> tuple[Function, inspect.Signature]:
    """The function under any decorators and partials, and what is left to pass it."""
    inner = inspect.unwrap(function, stop=lambda f: isinstance(f, partial) or inspect.ismethod(f))
    if not isinstance(inner, partial):
        return inner, _signature(function)
    innermost, signature = _open_parameters(inner.func)
    bound = {*signature.bind_partial(*inner.args).arguments, *inner.keywords}
    left = [one for one in signature.parameters.values() if one.name not in bound]
    return innermost, signature.replace(parameters=left)


def _signature(function: Function) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # which would otherwise evaluate every hint here
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def read_docstring(
    text: str, offered: Collection[str], bound: Collection[str]
) -> tuple[str, dict[str, str]]:
    """The description, and the note on each offered parameter. A bound one's note is left out."""
    # The parser drops whatever it does not know, so it is shown only the lists of parameters.
    names = "|".join(map(re.escape, [*offered, *bound]))
    lists = {
        DocstringStyle.GOOGLE: _GOOGLE,
        DocstringStyle.NUMPYDOC: rf"^Parameters\n-{{10}}\n(?:(?:{names})(?: *:.*)?\n{_INDENTED})+",
        DocstringStyle.REST: rf"^(?::{_FIELD})+",
        DocstringStyle.EPYDOC: rf"^(?:@{_FIELD})+",
    }
    text, notes = text + "\n", {}
    for style, pattern in lists.items():
        for found in re.findall(pattern, text, re.MULTILINE):
            try:
                entries = parse("\n" + found, style).params
            except ParseError:
                continue
            others = ""
            for entry in entries:
                if entry.description and entry.arg_name in offered:
                    notes[entry.arg_name] = entry.description
                elif entry.description and entry.arg_name not in bound:
                    others += f"{entry.arg_name}: {entry.description}\n\n"
            if entries:
                text = text.replace(found, others, 1)
    return text.strip(), notes
