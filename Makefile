PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

GAME := integrations/CryptWarden-GbAdvance
BEAST := integrations/BelfryBeast-GbAdvance
DUELS := tests/fixtures/duel
ARCADES := tests/fixtures/arcade
ARM_FLAGS := -mcpu=arm7tdmi -mthumb -O2 -std=gnu11 -Wall -Wextra -Werror -ffreestanding -nostdlib

# The ROM, its sources, and the folder whose header it takes.
define build_rom
mkdir -p build
arm-none-eabi-gcc $(ARM_FLAGS) -T $(GAME)/source/link.ld -o build/$@.elf $(or $(3),$(GAME))/source/start.s $(2) -lgcc
arm-none-eabi-objcopy -O binary build/$@.elf $(1)
chmod a-x $(1)
endef

.PHONY: install train play test quick lint docs resolve bench gpu rom test-roms

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_ARGS) --prefer-binary --constraint constraints.txt --editable ".[atari,bench,cluster,dev,onnx]"
	touch $@

train: $(INSTALLED)
	$(BIN)/retro-dqn train $(ARGS)

play: $(INSTALLED)
	$(BIN)/retro-dqn play --render $(ARGS)

# A third process uses the time in which tests wait for their workers.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

quick: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m quick $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python docs/make_reference.py

# What `make install` asks for exists as wheels, on the oldest and the newest Python that we name,
# and on the oldest macOS.
resolve: $(INSTALLED)
	for version in 3.10 3.14; do \
	    $(BIN)/uv pip compile --quiet --all-extras --only-binary :all: --python-version $$version \
	        --constraint constraints.txt pyproject.toml >/dev/null || exit 1; \
	done
	MACOSX_DEPLOYMENT_TARGET=13.0 $(BIN)/uv pip compile --quiet --all-extras --only-binary :all: \
	    --python-platform aarch64-apple-darwin --python-version 3.12 \
	    --constraint constraints.txt pyproject.toml >/dev/null

# The whole table takes hours. For some rows: make bench ROWS="'boss-*' speed-start-up"
# GAMES is a folder of other authors' games, whose rows are otherwise skipped.
bench: $(INSTALLED)
	RETRO_DQN_INTEGRATIONS="$(GAMES)" $(BIN)/python -m benchmarks $(ROWS)

# Everything that needs a GPU, with any Python that has the product's dependencies and pytest.
GPU_PYTHON ?= $(BIN)/python
# Only these files are collected, as others import the tools of development.
gpu: CUDA_TESTS = $(shell grep -rl --include='test_*.py' 'mark\.cuda' tests)
gpu:
	$(GPU_PYTHON) -c "import torch; assert torch.cuda.is_available(), 'PyTorch sees no GPU'"
	$(GPU_PYTHON) -m pytest -m cuda $(CUDA_TESTS)
	$(GPU_PYTHON) -m benchmarks 'gpu-*'

# Needs Debian's gcc-arm-none-eabi.
rom:
	$(call build_rom,$(GAME)/rom.gba,$(sort $(wildcard $(GAME)/source/*.c)))
	$(call build_rom,$(BEAST)/rom.gba,-I$(GAME)/source $(GAME)/source/sprite_art.c $(sort $(wildcard $(BEAST)/source/*.c)),$(BEAST))

# The small games that `new --goal` is tested on.
test-roms: $(addprefix duel-,1 2 3 4 5 6) $(addprefix arcade-,1 2 3 4) \
    $(addprefix game-,tower rooms flap gallery combo quest twins stars) $(addprefix cave-,0 1)

game-%:
	$(call build_rom,$(ARCADES)/$*.gba,-I$(GAME)/source $(ARCADES)/$*.c)

cave-%:
	$(call build_rom,$(ARCADES)/cave$*.gba,-DGEMS=$* -I$(GAME)/source $(ARCADES)/cave.c)

arcade-%:
	$(call build_rom,$(ARCADES)/arcade$*.gba,-DVARIANT=$* -I$(GAME)/source $(ARCADES)/arcade.c)

duel-%:
	$(call build_rom,$(DUELS)/duel$*.gba,-DVARIANT=$* -I$(GAME)/source $(DUELS)/duel.c)
