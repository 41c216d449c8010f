"""Let one target's networks start from another's hidden layers, since the same weather moves every pollutant.

They then need far less training for the same skill.
"""

from dataclasses import replace

import numpy as np

from pmtools.models.auto.state import AutoState
from pmtools.models.panels.network import Network


def starting_networks(leader: AutoState, input_names: list[str]) -> list[Network[np.ndarray]]:
    """The leader's networks, made to read these inputs. One that it did not have starts with no weight."""
    positions = {name: position for position, name in enumerate(leader.input_names)}
    is_shared = np.array([name in positions for name in input_names])
    shared_positions = [positions[name] for name in input_names if name in positions]
    networks = []
    for network in leader.ensemble.networks:
        first_weight = np.zeros((len(input_names), network.first_weight.shape[1]), np.float32)
        first_weight[is_shared] = network.first_weight[shared_positions]
        networks.append(replace(network, first_weight=first_weight))
    return networks
