"""From a function's signature to the arguments that a model may send it."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

import pydantic

from helpers.calling.schemas import offerable
from helpers.errors import CourseError

Function = Callable[..., Any]


class TypedFunction:
    """Calls a function with what its type hints ask for: a date, an enum, a model."""

    def __init__(self, function: Function) -> None:
        named = function
        while isinstance(named, partial) and not hasattr(named, "__name__"):
            named = named.func
        self.__name__ = getattr(named, "__name__", repr(named))
        self.__doc__ = inspect.getdoc(named)
        self.is_async = is_async(function)

        inner, signature, self._bound = _open_parameters(function)
        parameters = [self._resolved(one, inner) for one in signature.parameters.values()]
        self.__signature__ = inspect.Signature(parameters)
        try:
            self._dry_run: Any = pydantic.TypeAdapter(self._dressed(dict))  # type: ignore[arg-type]
            self.schema = offerable(self._dry_run.json_schema())
        except pydantic.PydanticUserError as error:
            cause = error.message.splitlines()[0]
            raise CourseError(
                f"Give {self.__name__} parameters that JSON can hold. {cause}"
            ) from None
        self._call = pydantic.validate_call(self._dressed(function))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def problems(self, values: dict[str, Any]) -> list[tuple[Any, str]]:
        """What only the types can tell, such as that "next Friday" is no date. Nothing runs."""
        if taken := sorted(self._bound & values.keys()):  # **kwargs would let these through
            return [([name], "this is not yours to set") for name in taken]
        try:
            self._dry_run.validate_python(values)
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
        names = getattr(inspect.unwrap(inner), "__globals__", {})
        try:
            hint = get_type_hints(holder, names, include_extras=True)["hint"]
        except NameError as error:
            raise CourseError(
                f"The type in {place} cannot be read: {error}. Import or define it at the top of "
                "its module, and not under TYPE_CHECKING."
            ) from None
        return parameter.replace(annotation=hint)

    def _dressed(self, function: Function) -> Function:
        """A plain function with our signature, which is the one kind that pydantic reads."""

        def dressed(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs)

        parameters = self.__signature__.parameters.values()
        dressed.__name__ = dressed.__qualname__ = self.__name__
        dressed.__signature__ = self.__signature__  # type: ignore[attr-defined]
        dressed.__annotations__ = {
            one.name: one.annotation for one in parameters if one.annotation is not one.empty
        }
        return dressed


def is_async(function: Function) -> bool:
    """False for an `async def` under a plain decorator, which shows itself only when called."""
    if isinstance(function, TypedFunction):
        return function.is_async
    return inspect.iscoroutinefunction(function)


def _open_parameters(function: Function) -> tuple[Function, inspect.Signature, set[str]]:
    """The function under any decorators and partials, what is left to pass it, and what is not."""
    inner = inspect.unwrap(function, stop=lambda f: isinstance(f, partial) or inspect.ismethod(f))
    if not isinstance(inner, partial):
        return inner, _signature(function), set()
    innermost, signature, bound = _open_parameters(inner.func)
    bound |= {*signature.bind_partial(*inner.args).arguments, *inner.keywords}
    left = [one for one in signature.parameters.values() if one.name not in bound]
    return innermost, signature.replace(parameters=left), bound


def _signature(function: Function) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # which would otherwise evaluate every hint here
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)
