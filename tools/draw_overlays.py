"""Draws the README's picture: the shipped model's rings on two simulated stems."""

from matplotlib.figure import Figure

from inbdr_nb import detect_rings, simulate_stem

if __name__ == "__main__":
    figure = Figure(figsize=(9, 4.5), dpi=100)
    for left, (seed, kind) in zip((0, 0.5), ((2011, "thin"), (2035, "conifer")), strict=True):
        stem = simulate_stem(seed, kind=kind, n_rings=12)
        detect_rings(stem.image).plot(figure.add_axes((left, 0, 0.5, 1))).set_axis_off()
    figure.savefig("images/overlays.jpg", pil_kwargs={"quality": 85})
