"""Hands the metadata in settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]
EXTRAS = ("lab", "distributed", "dev")

setup(
    version=settings["version"],
    description=settings["description"],
    python_requires=f">={settings['min_python']}",
    install_requires=settings["requirements"].split(),
    extras_require={extra: settings[f"{extra}_requirements"].split() for extra in EXTRAS},
    entry_points={"console_scripts": settings["console_scripts"].split()},
    packages=find_packages(include=["inbdr_nb*"]),
    package_data={"inbdr_nb": ["shipped/*"]},
)
