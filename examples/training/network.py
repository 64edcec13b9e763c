"""A small convolutional network for 8 by 8 digits, whose training can be killed and resumed."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.utils.data import DataLoader, StackDataset

import assay

Pixels = NDArray[np.float64]


def images(pixels: Pixels) -> torch.Tensor:
    return torch.tensor(pixels, dtype=torch.float32).reshape(-1, 1, 8, 8) / 16


def collate(samples: list[tuple[Pixels, int]]) -> tuple[torch.Tensor, torch.Tensor]:
    pixels, labels = zip(*samples, strict=True)
    return images(np.stack(pixels)), torch.tensor(labels)


@assay.algorithm
def train(
    pixels: assay.Many[Pixels],
    label: assay.Many[int],
    rng: np.random.Generator,
    checkpoint: assay.Checkpoint,
    *,
    epochs: int = 30,
    rate: float = 0.003,
) -> nn.Module:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(int(rng.integers(2**63)))
    network = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(256, 10)
    ).to(device)
    optimiser = torch.optim.Adam(network.parameters(), rate)

    saved, done = checkpoint / "state.pt", 0
    if saved.exists():
        state = torch.load(saved, map_location="cpu")
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["shuffling"])
        done = state["done"]
    print(f"training on {device} from epoch {done}")

    samples = StackDataset(pixels, label)
    loader = DataLoader(samples, batch_size=32, shuffle=True, num_workers=2, collate_fn=collate)
    for epoch in range(done, epochs):
        total = 0.0
        for x, y in loader:
            loss = nn.functional.cross_entropy(network(x.to(device)), y.to(device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item() * len(y)
        state = {
            "network": network.state_dict(),
            "optimiser": optimiser.state_dict(),
            "shuffling": torch.get_rng_state(),
            "done": epoch + 1,
        }
        torch.save(state, saved)
        checkpoint.commit()
        assay.log(step=epoch + 1, loss=total / len(samples))
        print(f"epoch {epoch + 1}: loss {total / len(samples):.6f}")
    return network.cpu()


@assay.algorithm
@torch.no_grad()
def predict(pixels: assay.Batch[Pixels], network: nn.Module) -> assay.Batch[int]:
    return network(images(pixels)).argmax(dim=1).numpy()
