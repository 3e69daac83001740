package bucket

import "time"

// IsWeekend tells whether a day's traffic is compared with weekends', and not with weekdays'.
func IsWeekend(day time.Weekday) bool { return day == time.Saturday || day == time.Sunday }
