"""Exports ResNet-18 and a small GPT-2 with random weights, each with an input and PyTorch's result.

    python tools/bench/models/export.py target/models

writes NAME.mlir, which holds the weights, and NAME.npz, which holds `in0` and `out0`.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch_mlir import fx


@dataclass
class Model:
    module: torch.nn.Module
    example: torch.Tensor


def resnet18() -> Model:
    from torchvision.models import resnet18

    module = resnet18()
    # Fresh batch norms do nothing, which would hide a wrong one.
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            for statistic in (layer.running_mean, layer.bias):
                torch.nn.init.uniform_(statistic, -0.2, 0.2)
            for statistic in (layer.running_var, layer.weight):
                torch.nn.init.uniform_(statistic, 0.7, 1.3)
    return Model(module, torch.randn(1, 3, 224, 224))


def gpt2() -> Model:
    from transformers import GPT2Config, GPT2LMHeadModel

    words, tokens = 2000, 64
    config = GPT2Config(
        vocab_size=words, n_positions=tokens, n_embd=256, n_layer=4, n_head=4, bos_token_id=0, eos_token_id=0
    )
    config._attn_implementation = "eager"

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = GPT2LMHeadModel(config)

        def forward(self, ids: torch.Tensor) -> torch.Tensor:
            # Without a mask it looks for packed sequences by a cumsum, which has no form in linalg.
            mask = torch.ones_like(ids)
            logits: torch.Tensor = self.model(ids, attention_mask=mask, use_cache=False).logits
            return logits

    return Model(Logits(), torch.randint(words, (1, tokens)))


MODELS: dict[str, Callable[[], Model]] = {"resnet18": resnet18, "gpt2": gpt2}


def export(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    model = MODELS[name]()
    model.module.eval()
    with torch.no_grad():
        result = model.module(model.example)
        exported = fx.export_and_import(
            model.module, model.example, output_type="linalg-on-tensors", func_name=name
        )
    # torch-mlir is built on a later MLIR, whose bytecode MLIR 22 cannot read.
    (folder / f"{name}.mlir").write_text(str(exported))
    np.savez(folder / f"{name}.npz", in0=model.example.numpy(), out0=result.numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=MODELS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in [arguments.only] if arguments.only else MODELS:
        export(name, arguments.folder)


if __name__ == "__main__":
    main()
