"""The distribution of a network's actions. Its parameters are (batch, width)."""

import itertools
import math

import torch
from torch import Tensor, nn

from gridarena.envs.view import Inputs

# Its softmax is exactly 0, as that of -inf is, but 0 times it is 0: entropy, KL and gradients stay finite.
MASKED_LOGIT = -1e9
FIRST_DEVIATION = 0.6  # of a range from -1 to 1


class Categorical(nn.Module):
    """One masked choice, or several side by side. The parameters are log-probabilities."""

    def __init__(self, choices: tuple[int, ...]) -> None:
        super().__init__()
        self._choices, self.width = choices, sum(choices)

    def forward(self, logits: Tensor, mask: Tensor) -> Tensor:
        """`logits` has an action a row: with so few actions, torch is three times as quick along the batch."""
        logits = logits.masked_fill(mask.T == 0, MASKED_LOGIT)
        if len(self._choices) == 1:
            return logits.log_softmax(dim=0).T
        return torch.cat([part.log_softmax(dim=0) for part in logits.split(self._choices)]).T

    def chances(self, parameters: Tensor) -> Tensor:
        """What an actor draws from, and a trajectory keeps."""
        return parameters.exp()

    def parameters_of(self, chances: Tensor) -> Tensor:
        return chances[:, : self.width].log()

    def log_probability(self, parameters: Tensor, actions: Tensor) -> Tensor:
        if actions.ndim == 1:
            return parameters.gather(1, actions[:, None])[:, 0]
        firsts = actions.new_tensor([0, *itertools.accumulate(self._choices[:-1])])
        return parameters.gather(1, (actions[:, : len(firsts)] + firsts).long()).sum(dim=1)

    def entropy(self, parameters: Tensor) -> Tensor:
        return -(parameters.exp() * parameters).sum(dim=1)

    def divergence(self, first: Tensor, second: Tensor) -> Tensor:
        """KL(first ‖ second)"""
        return (first.exp() * (first - second)).sum(dim=1)


class Gaussian(nn.Module):
    """Independent real numbers. The parameters are their means, and then deviations that depend on no observation."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.width, self.log_deviations = 2 * count, nn.Parameter(torch.full((count,), math.log(FIRST_DEVIATION)))

    def forward(self, means: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([means.T, self.log_deviations.exp().expand_as(means.T)], dim=1)

    def chances(self, parameters: Tensor) -> Tensor:
        return parameters

    def parameters_of(self, chances: Tensor) -> Tensor:
        return chances[:, : self.width]

    def log_probability(self, parameters: Tensor, actions: Tensor) -> Tensor:
        return self._normal(parameters).log_prob(actions[:, : self.width // 2]).sum(dim=1)  # type: ignore[no-any-return]

    def entropy(self, parameters: Tensor) -> Tensor:
        return self._normal(parameters).entropy().sum(dim=1)  # type: ignore[no-any-return]

    def divergence(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.distributions.kl_divergence(self._normal(first), self._normal(second)).sum(dim=1)

    def _normal(self, parameters: Tensor) -> torch.distributions.Normal:
        means, deviations = parameters.chunk(2, dim=1)
        return torch.distributions.Normal(means, deviations, validate_args=False)


class Hybrid(nn.Module):
    """Choices and real numbers, independent of each other. In every tensor the choices come first."""

    def __init__(self, choices: tuple[int, ...], reals: int) -> None:
        super().__init__()
        self.choices, self.reals = Categorical(choices), Gaussian(reals)
        self.width = self.choices.width + self.reals.width
        self._choice_count = len(choices)

    def forward(self, logits: Tensor, mask: Tensor) -> Tensor:
        first = self.choices.width
        return torch.cat([self.choices(logits[:first], mask[:, :first]), self.reals(logits[first:], mask)], dim=1)

    def chances(self, parameters: Tensor) -> Tensor:
        of_choices, of_reals = self._split(parameters)
        return torch.cat([self.choices.chances(of_choices), self.reals.chances(of_reals)], dim=1)

    def parameters_of(self, chances: Tensor) -> Tensor:
        of_choices, of_reals = self._split(chances)
        return torch.cat([self.choices.parameters_of(of_choices), self.reals.parameters_of(of_reals)], dim=1)

    def log_probability(self, parameters: Tensor, actions: Tensor) -> Tensor:
        of_choices, of_reals = self._split(parameters)
        reals = actions[:, self._choice_count :]
        return self.choices.log_probability(of_choices, actions) + self.reals.log_probability(of_reals, reals)

    def entropy(self, parameters: Tensor) -> Tensor:
        of_choices, of_reals = self._split(parameters)
        return self.choices.entropy(of_choices) + self.reals.entropy(of_reals)

    def divergence(self, first: Tensor, second: Tensor) -> Tensor:
        of_choices, of_reals = zip(self._split(first), self._split(second), strict=True)
        return self.choices.divergence(*of_choices) + self.reals.divergence(*of_reals)

    def _split(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        return columns[:, : self.choices.width], columns[:, self.choices.width :]


class EpsilonGreedy(Categorical):
    """The parameters are Q-values, of which a masked action's is far below any other.

    With a `temperature`, the moves that are not random come from a softmax. So it does not stick to one action where
    it has yet to learn a difference.
    """

    epsilon: Tensor

    def __init__(self, actions: int, temperature: float = 0.0) -> None:
        super().__init__((actions,))
        self._temperature = temperature
        self.register_buffer("epsilon", torch.ones(1))

    def forward(self, logits: Tensor, mask: Tensor) -> Tensor:
        return logits.masked_fill(mask.T == 0, MASKED_LOGIT).T

    def chances(self, parameters: Tensor) -> Tensor:
        """The best action stays the likeliest even when ε is 1."""
        allowed, epsilon = (parameters > MASKED_LOGIT / 2).float(), self.epsilon.clamp(max=1 - 1e-4)
        if self._temperature:
            best = (parameters / self._temperature).softmax(dim=1)
        else:
            best = torch.arange(self.width, device=parameters.device) == parameters.max(dim=1, keepdim=True).indices
        return epsilon * allowed / allowed.sum(dim=1, keepdim=True).clamp(min=1) + (1 - epsilon) * best


def distribution_for(inputs: Inputs, q_values: bool, temperature: float = 0.0) -> Categorical | Gaussian | Hybrid:
    if q_values:
        return EpsilonGreedy(inputs.actions, temperature)
    if inputs.choices and inputs.ranges:
        return Hybrid(inputs.choices, len(inputs.ranges))
    return Gaussian(len(inputs.ranges)) if inputs.ranges else Categorical(inputs.choices or (inputs.actions,))
