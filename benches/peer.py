"""The peer: OSNet x0.25 under ONNX Runtime on one thread.

Only its network is timed, at its best batch size. Decoding and resizing are free for it.
"""

import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]

CROPS = 128


class Peer:
    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # Subnormal values make the network several times slower on Intel processors.
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self._session = onnxruntime.InferenceSession(str(model), options)
        self._crops = np.random.default_rng(1).standard_normal((16, 3, 256, 128), np.float32)
        self.batch = max((1, 2, 4, 8, 16), key=self._rate)

    def rate(self) -> float:
        """Crops for each second of processor time, by the median batch."""
        return self._rate(self.batch)

    def _rate(self, batch: int) -> float:
        inputs = {self._session.get_inputs()[0].name: self._crops[:batch]}

        def cost() -> float:
            before = time.thread_time()
            self._session.run(None, inputs)
            return time.thread_time() - before

        return batch / statistics.median(cost() for _ in range(CROPS // batch))
