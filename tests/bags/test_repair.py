"""The formulas of `dcre` and `adversarial`, on cases small enough to work by hand."""

import math

import pytest
import torch

from hfre.models.bag.heads import Reading
from hfre.training.bags.adversarial import promote
from hfre.training.bags.dcre import find_noise, fit_centres, match_clusters, soft_assignment, target_distribution, vote
from tests.bags.test_heads import make_head, segments


def test_the_detector_spares_the_best_sentence_and_ignores_the_middling():
    attention = torch.tensor([0.6, 0.35, 0.05, 1.0])
    logits, labels = torch.stack([torch.zeros(4), attention.log()], 1), torch.tensor([[False, True]] * 2)
    valid, noisy = find_noise(logits, labels, segments(3, 1), 0.1)
    assert (valid[:, 1].tolist(), noisy.tolist()) == ([True, False, False, True], [False, False, True, False])
    assert find_noise(logits, labels, segments(3, 1), 1.0)[1].tolist() == [False, True, True, False]


def test_the_default_threshold_follows_the_size_of_the_bag():
    logits, labels = torch.linspace(0, 0.1, 50)[:, None], torch.tensor([[True]])
    assert find_noise(logits, labels, segments(50), 0.1)[1].sum() == 49
    assert find_noise(logits, labels, segments(50), None)[1].sum() == 0


def test_a_sentence_that_supports_one_of_a_bags_labels_is_not_noisy():
    logits = torch.tensor([[9.0, 0], [0, 9], [8.9, 0], [0, 0]])
    assert find_noise(logits, torch.tensor([[True, True]]), segments(4), 0.1)[1].tolist() == [False] * 3 + [True]


def test_the_kernel_and_its_target():
    centres = torch.tensor([[0.0], [2.0]], requires_grad=True)
    assignment = soft_assignment(torch.tensor([[0.0], [1.0]]), centres)
    torch.testing.assert_close(assignment, torch.tensor([[5 / 6, 1 / 6], [1 / 2, 1 / 2]]))
    target = target_distribution(assignment)  # the clusters weigh 4/3 and 2/3
    torch.testing.assert_close(target, torch.tensor([[25 / 27, 2 / 27], [1 / 3, 2 / 3]]))
    assert not target.requires_grad


def test_clusters_are_matched_to_labels():
    points = torch.tensor([[0.0], [5.0], [10.0]])
    assert match_clusters(points[[1, 2, 0]], points, torch.arange(3)).tolist() == points.tolist()


def test_the_centres_move_from_k_means_down_the_divergence():
    torch.manual_seed(0)
    labels = torch.arange(2).repeat_interleave(40)
    points = 0.2 * torch.randn(80, 2) + labels[:, None]
    means = points.view(2, 40, 2).mean(1)
    target = target_distribution(soft_assignment(points, means))
    before, after = (
        (target * (target / soft_assignment(points, at)).log()).sum() for at in (means, fit_centres(points, labels, 2))
    )
    assert after < 0.9 * before


def test_votes_name_relations_and_leave_out_one_seen_once():
    torch.manual_seed(0)
    labels = torch.tensor([0] * 90 + [1] + [2] * 3 + [3] * 20 + [3, 2, 0, 1])
    logits = 6 * torch.eye(4)[labels] + 0.1 * torch.randn(len(labels), 4)
    noisy = torch.arange(len(labels)) >= len(labels) - 4
    winners, weights = vote(logits, torch.eye(4, dtype=torch.bool)[labels] & ~noisy[:, None], noisy, 3)
    assert winners[:3].tolist() == [3, 2, 0] and winners[3] != 1
    assert weights[:3].min() > 0.9 and weights[3] < 0.5


def test_the_dcre_loss_adds_each_relabelled_sentence_by_its_weight():
    logits = torch.tensor([[0.1, 0.8, 0.1], [0.2, 0.2, 0.6], [0.4, 0.5, 0.1]]).log()
    repairs = {"new_labels": torch.tensor([0, 2, 0]), "new_label_weights": torch.tensor([0, 0.3, 0])}
    loss = make_head("dcre").loss(Reading(logits, logits, None), segments(3), torch.tensor([[1]]), **repairs)
    assert loss.item() == pytest.approx(-math.log(0.8) - 0.3 * math.log(0.6))


def test_the_belief_in_na_is_the_mean_of_the_real_relations():
    belief, doubt = make_head("adversarial").log_beliefs(
        torch.tensor([[0.9, 0.2, 0.6]]).logit(), torch.tensor([[0, 2]])
    )
    assert (belief.exp()[0].tolist(), doubt.exp()[0].tolist()) == (pytest.approx([0.4, 0.6]), pytest.approx([0.6, 0.4]))


def test_promotion_needs_both_players():
    given = torch.tensor([[True]] * 5 + [[False]])
    confident = torch.tensor([[True]] + [[False]] * 5)
    beliefs, confusion = torch.tensor([[0.1], [0.9], [0.9], [0.2], [0.9], [0.9]]), torch.tensor([0.0, 5, -5, 4, 3, 9])
    assert promote(confident, given, beliefs, confusion, 0.5)[:, 0].tolist() == [True, True, False, False, True, False]


def test_the_adversarial_losses_and_who_moves_what():
    head = make_head("adversarial", width=1, adversarial_weight=0.5)
    torch.nn.init.ones_(head.sampler.weight)
    vectors = torch.tensor([[9.0], [math.log(3)], [0.0]], requires_grad=True)  # Q is 3/4 and 1/4 on the last two
    logits = torch.tensor([[0.5, 0.9, 0.2], [0.5, 0.6, 0.3], [0.5, 0.1, 0.7]]).logit().requires_grad_()
    confident = torch.tensor([[False, True, False], [False] * 3, [False] * 3])
    loss = head.loss(Reading(logits, logits.detach(), vectors), segments(3), torch.tensor([[1]]), confident)
    classifier = -math.log(0.9) - math.log(0.8)
    discriminator = -math.log(0.9) - 0.75 * math.log(0.4) - 0.25 * math.log(0.9)
    sampler = -0.75 * math.log(0.6) - 0.25 * math.log(0.1)
    assert loss.item() == pytest.approx(classifier + 0.5 * discriminator + sampler)
    loss.backward()
    assert vectors.grad is None
    assert logits.grad[1:, 1].tolist() == pytest.approx([0.5 * 0.75 * 0.6, 0.5 * 0.25 * 0.1])
    assert head.sampler.weight.grad.item() == pytest.approx(-0.75 * 0.25 * math.log(3) * math.log(6))
