package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/gate"
)

// limitFlag is a flag of numbers by evaluator.
type limitFlag struct {
	values *map[string]float64
	// share is true if the number must be from 0 to 1.
	share bool
	// nameOptional is true if a number alone is for every evaluator.
	nameOptional bool
}

func (limitFlag) String() string { return "" }

func (l limitFlag) Type() string {
	if l.nameOptional {
		return "[EVALUATOR=]X"
	}
	return "EVALUATOR=X"
}

func (l limitFlag) Set(text string) error {
	name, number, named := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if !named && l.nameOptional {
		name = gate.EveryEvaluator
		number = text
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) || named && name == "" {
		if l.share {
			return errors.New("write an evaluator's name and a share, as in completion=0.9")
		}
		return errors.New("write an evaluator's name and a number, as in completion=3.5")
	}
	if l.share && (value < 0 || value > 1) {
		return errors.New("a share must be from 0 to 1, such as 0.9")
	}
	if _, repeated := (*l.values)[name]; repeated {
		return errors.New("this limit is given twice; keep one")
	}
	if *l.values == nil {
		*l.values = map[string]float64{}
	}
	(*l.values)[name] = value
	return nil
}
