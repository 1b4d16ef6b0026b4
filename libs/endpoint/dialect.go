package endpoint

import (
	"errors"
	"time"
	_ "time/tzdata" // for --time-zone in an image without zone files

	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/stream"
)

// AddDialectFlags adds the flags that say how to read CSV that is ambiguous.
func AddDialectFlags(flags *pflag.FlagSet, dialect *stream.Dialect) {
	flags.Func("time-zone", "`zone` of CSV times that name none, such as Europe/Berlin (default UTC)", func(zone string) (err error) {
		dialect.Location, err = time.LoadLocation(zone)
		return err
	})
	flags.Func("date-order", "`order` of 01/02/2024 in CSV: day-first or month-first",
		either(&dialect.DateOrder, "day-first", stream.DayFirst, "month-first", stream.MonthFirst))
	flags.Func("decimal-mark", "`mark` before the fraction of CSV numbers: point or comma",
		either(&dialect.DecimalMark, "point", stream.DecimalPoint, "comma", stream.DecimalComma))
	flags.StringVar(&dialect.TimeColumn, "time-column", "", "`name` of the CSV column with the time, if it is none such as time or timestamp")
	flags.Func("tag-columns", "`names` of CSV columns that become tags although they hold numbers", addNames(&dialect.TagColumns))
	flags.Func("ignore-columns", "`names` of CSV columns to leave out", addNames(&dialect.IgnoreColumns))
}

func addNames(list *string) func(string) error {
	return func(names string) error {
		*list += names + ","
		return nil
	}
}

func either[T any](target *T, one string, oneValue T, other string, otherValue T) func(string) error {
	return func(text string) error {
		switch text {
		case one:
			*target = oneValue
		case other:
			*target = otherValue
		default:
			return errors.New("it is neither " + one + " nor " + other)
		}
		return nil
	}
}
