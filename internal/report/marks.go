package report

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// The least space between two labels of the horizontal axis, and the widest one, in pixels.
const (
	labelSpace  = 6
	widestLabel = 120
)

// mark is a label of the horizontal axis, and the point that it stands under.
type mark struct {
	at   int
	text string
}

// marks picks as many labels as fit under points that are pitch pixels apart.
func (c canvas) marks(labels []string, pitch float64) []mark {
	all := months(labels)
	if len(all) > 2 {
		pitch *= float64(all[len(all)-1].at-all[0].at) / float64(len(all)-1) * 0.8 // months differ in length
	} else {
		all = make([]mark, len(labels))
		for i, label := range labels {
			all[i] = mark{i, label}
		}
	}
	longest := slices.MaxFunc(all, func(x, y mark) int { return len(x.text) - len(y.text) })
	widest := min(c.measure(longest.text, muted), widestLabel)
	picked := thin(all, int(math.Ceil(float64(widest+labelSpace)*1.05/pitch)))
	for i, m := range picked {
		picked[i].text = c.fit(m.text, muted, widestLabel)
	}
	return picked
}

// months marks where each month begins, if the labels are many days in order.
func months(labels []string) []mark {
	const many = 45
	if len(labels) < many || !slices.IsSorted(labels) {
		return nil
	}
	var marks []mark
	for i, label := range labels {
		day, err := time.Parse(time.DateOnly, label)
		if err != nil {
			return nil
		}
		if i == 0 && day.Day() == 1 || i > 0 && label[:len("2006-01")] != labels[i-1][:len("2006-01")] {
			marks = append(marks, mark{i, day.Format("Jan 2006")})
		}
	}
	return marks
}

// thin picks marks that are at least some places apart, at round numbers if they are numbers.
func thin(marks []mark, apart int) []mark {
	first := 0
	if apart > 2 {
		a, errA := strconv.Atoi(marks[0].text)
		b, errB := strconv.Atoi(marks[1].text)
		apart += apart / 4
		if errA == nil && errB == nil && b-a > 0 {
			apart = int(roundUp(float64(apart)))
			first = (apart - a/(b-a)%apart) % apart
		}
	}
	var picked []mark
	for i := first; i < len(marks); i += apart {
		picked = append(picked, marks[i])
	}
	return picked
}
