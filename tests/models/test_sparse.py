import copy

import pytest
import torch

from gridarena.models import sparse
from gridarena.models.encoders import linear


def planes_of(rows, width, density):
    generator = torch.Generator().manual_seed(rows * width)
    values = torch.randint(1, 256, (rows, width), dtype=torch.uint8, generator=generator)
    return values * (torch.rand(rows, width, generator=generator) < density)


@pytest.mark.parametrize(("rows", "width"), [(1, 200), (40, 7), (9, 64), (33, 486)])
@pytest.mark.parametrize("density", [0, 0.1])
def test_a_sparse_layer_learns_as_a_dense_one_does(rows, width, density):
    planes, dense = planes_of(rows, width, density), linear(width, 24)
    ours = copy.deepcopy(dense)
    sparse.lay_out(ours)
    optimizers = (
        torch.optim.Adam(dense.parameters(), eps=1e-3),
        torch.optim.Adam(ours.parameters(), eps=1e-3, fused=True),
    )
    for _ in range(3):
        outs = dense(planes / 255), sparse.apply(ours, sparse.compressed(planes, 1 / 255))
        torch.testing.assert_close(*outs)
        for out, optimizer in zip(outs, optimizers, strict=True):
            optimizer.zero_grad()
            (out - torch.arange(24)).square().mean().backward()
            optimizer.step()
        torch.testing.assert_close(ours.weight.grad, dense.weight.grad)
        torch.testing.assert_close(ours.state_dict(), dense.state_dict())


def test_crowded_planes_and_floats_stay_dense():
    assert sparse.compressed(planes_of(8, 100, 0.5), 1) is None
    assert sparse.compressed(planes_of(8, 100, 0.1).float(), 1) is None


@pytest.mark.parametrize("spare", [0, 5])
@pytest.mark.parametrize(("plane", "kinds"), [(0, 1), (2, 40), (4, 150), (1, 600)])
def test_a_plane_with_few_patterns_gives_the_same_product_and_gradients(plane, kinds, spare):
    planes, dense = planes_of(600, 5 * 63, 0.03).view(600, 5, 9, 7), linear(5 * 63, 24)
    planes[:, plane] = planes_of(kinds, 63, 0.5)[torch.arange(600) * 7 % kinds].view(600, 9, 7)
    sparse.lay_out(ours := copy.deepcopy(dense))
    rows = sparse.compressed(planes, 1 / 255)
    assert len(rows.patterns.values) == kinds if kinds < 600 else rows.patterns is None
    outs = dense(planes.flatten(1) / 255), sparse.apply(ours, rows.padded(spare))[:600]
    torch.testing.assert_close(*outs)
    for out in outs:
        (out - torch.arange(24)).square().mean().backward()
    torch.testing.assert_close(*([each.grad for each in layer.parameters()] for layer in (ours, dense)))


def test_patterns_that_differ_in_one_byte_are_told_apart():
    planes = torch.zeros(640, 4, 9, 9, dtype=torch.uint8)
    planes[:, 3] = 255
    planes.view(640, 4, 81)[torch.arange(640), 3, torch.arange(640) % 81] = 254
    patterns = sparse.compressed(planes, 1).patterns
    assert torch.equal(patterns.values[patterns.numbers], planes[:, 3].flatten(1).float())
