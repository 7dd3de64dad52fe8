PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

GAME := integrations/CryptWarden-GbAdvance
ROM ?= $(GAME)/rom.gba
ARM_FLAGS := -mcpu=arm7tdmi -mthumb -O2 -std=gnu11 -Wall -Wextra -Werror -ffreestanding -nostdlib

.PHONY: install train play test lint rom

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[atari,bench,dev]"
	touch $@

train: $(INSTALLED)
	$(BIN)/retro-dqn train $(ARGS)

play: $(INSTALLED)
	$(BIN)/retro-dqn play --render $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Debian's gcc-arm-none-eabi.
rom:
	mkdir -p build
	arm-none-eabi-gcc $(ARM_FLAGS) -T $(GAME)/source/link.ld -o build/crypt-warden.elf \
		$(GAME)/source/start.s $(sort $(wildcard $(GAME)/source/*.c)) -lgcc
	arm-none-eabi-objcopy -O binary build/crypt-warden.elf $(ROM)
	chmod a-x $(ROM)
