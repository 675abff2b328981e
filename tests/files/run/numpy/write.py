"""Wrote the files of this folder, with NumPy 2.4. Each holds the data of `y = x - b` in another way."""

import numpy as np

x = np.array([[1, 2, 3], [4, 5, 6]], "f4")
b = np.array([[10, 20, 30], [40, 50, 60]], "f4")
y = x - b

np.savez_compressed("numbered.npz", out0=y, in1=b, in0=x, note="not a number")
np.savez("positional.npz", x, b)
np.savez("named.npz", x=np.asfortranarray(x).astype(">f4"), b=np.repeat(b, 2, axis=1)[:, ::2])
np.savez("near.npz", y=y + np.array([[0, 0, 0], [0, 0.5, 0]], "f4"))
np.savez("double.npz", x.astype("f8"), b)
np.savez("mixed.npz", b, x=x)
np.savez("gap.npz", in0=x, in2=b)
