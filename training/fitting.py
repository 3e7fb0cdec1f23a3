"""The training loop that the networks share, and their export."""

import time

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

CHECKPOINT_EVERY = 250  # steps


def fit_network(net, loss_at, steps, rates, checkpoint, rng=None):
    """Minimise `loss_at(step)` by AdamW, and carry on from `checkpoint` if it exists.

    `rates` are the peak learning rates of the encoder and of the rest. A resumed run ends
    as an unbroken one does, if each batch follows from its step's number or is drawn from `rng`.
    """
    net = net.to(memory_format=torch.channels_last).train()
    encoder = [p for name, p in net.named_parameters() if name.startswith(("stem", "blocks"))]
    decoder = [p for name, p in net.named_parameters() if not name.startswith(("stem", "blocks"))]
    optimiser = torch.optim.AdamW(
        [{"params": encoder}, {"params": decoder}], weight_decay=0.03, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, list(rates), steps, pct_start=0.04)
    parts = net, optimiser, schedule
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for part, state in zip(parts, saved, strict=False):
            part.load_state_dict(state)
        if rng:
            rng.bit_generator.state = saved[-1]
    start, losses = time.process_time(), []
    for step in range(schedule.last_epoch + 1, steps + 1):
        loss = loss_at(step)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % CHECKPOINT_EVERY == 0 or step == steps:
            recent, seconds = np.mean(losses[-CHECKPOINT_EVERY:]), time.process_time() - start
            print(f"step {step} of {steps}  loss {recent:.4f}  {seconds:.0f} s", flush=True)
            saved = [*(part.state_dict() for part in parts), rng and rng.bit_generator.state]
            torch.save(saved, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    return net.eval()


def export(net, example, outputs, path, half=False):
    """Write `net` as ONNX, for images of any size; `half` stores its weights in 16 bits."""
    names = ("image", *outputs)
    torch.onnx.export(
        net.eval(),
        example,
        path,
        input_names=names[:1],
        output_names=names[1:],
        dynamic_axes={name: {2: f"{name}_height", 3: f"{name}_width"} for name in names},
        opset_version=14,
        dynamo=False,
    )
    if not half:
        return
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        name, weights = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(weights, f"{name}.half"))
        cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, cast)  # The runtime folds this as it loads.
    onnx.save(model, path)
