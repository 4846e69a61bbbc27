"""A stand-in for a GPU: tensors with real values, which NumPy and CPU tensors cannot mix with.

It shows that data is where it should be, and that the tensor kernels are right. It shows nothing of
CUDA's own libraries, rounding or speed.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
_MAY_MIX = "copy_", "_to_copy", "index", "index_put_", "_index_put_impl_"


class Remote(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        with torch.inference_mode(values.is_inference()):
            layout = values.shape, values.stride(), values.storage_offset()
            self = cls._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=DEVICE)
        self.values_ = values
        return self

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return _run(operation, arguments, options or {})

    def numpy(self, force=False):
        assert force, "NumPy cannot read a GPU's memory"
        return self.values_.numpy(force=True).copy()

    def tolist(self):
        return self.values_.tolist()

    def __repr__(self):
        return f"Remote({self.values_})"


def _run(operation, arguments, options):
    tensors = [each for each in tree_leaves((arguments, options)) if torch.is_tensor(each)]
    remote = {id(each.values_): each for each in tensors if isinstance(each, Remote)}
    if remote and operation.overloadpacket.__name__ not in _MAY_MIX:
        local = [each for each in tensors if each.ndim and not isinstance(each, Remote)]
        assert not local, f"{operation} mixes devices"
    stays = options["device"] == DEVICE if options.get("device") else bool(remote)
    options = options | ({"device": torch.device("cpu")} if options.get("device") else {})
    arguments, options = tree_map(lambda each: getattr(each, "values_", each), (arguments, options))
    result = operation(*arguments, **options)

    def wrap(each):
        if not (stays and torch.is_tensor(each)):
            return each
        return remote[id(each)] if id(each) in remote else Remote(each)

    return tree_map(wrap, result)


class Elsewhere(TorchDispatchMode):
    """Lets tensors be made on, and moved to, `DEVICE`. It holds for this thread only."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        return _run(operation, arguments, options or {})
